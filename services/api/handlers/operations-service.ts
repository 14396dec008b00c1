import { FleetError } from "../../../core/errors.js";
import { STATE } from "../../../core/tasks/states.js";
import type { CancelTasksRequest, CancelTasksResponse } from "../../../proto/gen/index.js";
import type { CallContext } from "../namespace.js";
import { diagnose } from "../operations/diagnose.js";
import { getGraph } from "../operations/graph.js";
import { listTasks } from "../operations/list.js";
import { getOverview } from "../operations/overview.js";
import { retryTasks } from "../operations/retry.js";
import { eachMatching, resolveId } from "../operations/search.js";
import { getTimeline } from "../operations/timeline.js";
import { cancelFound } from "../tasks/cancel.js";
import type { Handlers } from "./handler.js";

const UNFINISHED = STATE.WAITING | STATE.SCHEDULED | STATE.RUNNING;

export const operationsService: Handlers<"OperationsService"> = {
  ListTasks: { role: "read", unary: ({ namespace }, request) => listTasks(namespace.store, request) },
  ResolveId: { role: "read", unary: ({ namespace }, { prefix = "" }) => resolveId(namespace.store, prefix) },
  GetGraph: { role: "read", unary: ({ namespace }, request) => getGraph(namespace.store, request) },
  GetOverview: { role: "read", unary: ({ namespace }, request) => getOverview(namespace.store, request) },
  GetTimeline: { role: "read", unary: ({ namespace }, request) => getTimeline(namespace.store, request) },
  CancelTasks: { role: "submit", unary: cancelTasks },
  RetryTasks: { role: "submit", unary: retryTasks },
  Diagnose: { role: "read", unary: ({ namespace }) => diagnose(namespace.store) },
};

async function cancelTasks(context: CallContext, { filter }: CancelTasksRequest): Promise<CancelTasksResponse> {
  if (!filter) throw new FleetError("INVALID_ARGUMENT", "Give a filter. An empty one cancels every unfinished task.");
  const stateMask = (filter.stateMask || UNFINISHED) & UNFINISHED;
  if (stateMask === 0) throw new FleetError("INVALID_ARGUMENT", "Only unfinished tasks can be cancelled.");
  const { store } = context.namespace;
  let cancelled = 0;
  for await (const ids of eachMatching(store, { ...filter, stateMask }, context.signal)) {
    cancelled += await cancelFound(context, ids);
  }
  return { cancelled };
}
