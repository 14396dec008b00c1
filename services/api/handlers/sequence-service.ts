import { hasReason } from "../../../core/errors.js";
import { toDot, toMermaid } from "../../../core/sequences/diagrams.js";
import { planOf } from "../../../core/sequences/plan.js";
import { planToWire, sequenceFromWire } from "../../../core/sequences/wire.js";
import type { GetSequenceRequest, GetSequenceResponse, Result } from "../../../proto/gen/index.js";
import type { CallContext } from "../namespace.js";
import { free } from "../objects/free.js";
import { awaitFailure, cancelCalls, watchRun } from "../sequences/outcome.js";
import { planSequence } from "../sequences/planning.js";
import { readRun } from "../sequences/run-record.js";
import { startSequence } from "../sequences/start.js";
import type { Handlers } from "./handler.js";
import { getResults } from "./object-service.js";
import { parentOf } from "./task-service.js";

export const sequenceService: Handlers<"SequenceService"> = {
  PlanSequence: {
    role: "read",
    async unary(context, { sequence, diagram }) {
      const { analysis, mapper, mapping } = await planSequence(context, sequenceFromWire(sequence));
      const plan = planOf(analysis, mapper, mapping);
      if (diagram === "DIAGRAM_FORMAT_MERMAID") return { diagram: toMermaid(plan) };
      return diagram === "DIAGRAM_FORMAT_DOT" ? { diagram: toDot(plan) } : { plan: planToWire(plan) };
    },
  },
  SubmitSequence: {
    role: "submit",
    async unary(context, { sequence, parentId, counter = 0, transient = false }) {
      const { task } = context;
      const origin = { parent: task?.id ?? parentOf(parentId), counter, transient: transient && task !== undefined };
      return startSequence(context, sequenceFromWire(sequence), origin);
    },
  },
  // Not "read": it cancels what is left of a run that failed.
  GetSequence: { role: "submit", unary: getSequence },
  WatchSequence: {
    role: "read",
    async *serverStream(context, { id }) {
      yield* watchRun(context, await readRun(context, id));
    },
  },
  CancelSequence: {
    role: "submit",
    unary: async (context, { id }) => ({ cancelled: await cancelCalls(context, await readRun(context, id)) }),
  },
  FreeSequence: {
    role: "submit",
    async unary(context, { id }) {
      try {
        const run = await readRun(context, id);
        // The gate goes last, since it lists the others.
        await free(context, [...run.retained, run.id]);
      } catch (error) {
        if (!hasReason(error, "NOT_FOUND", "OBJECT_EXPIRED")) throw error;
      }
      return {};
    },
  },
};

async function getSequence(context: CallContext, request: GetSequenceRequest): Promise<GetSequenceResponse> {
  const run = await readRun(context, request.id);
  const failure = await awaitFailure(context, run);
  if (failure) return { failure };
  const ids = run.results.map(([, id]) => id);
  const results: Result[] = request.omitValues
    ? ids.map((objectId) => ({ objectId }))
    : await getResults(context, ids, request.acceptCbor ?? false);
  return { results: run.results.map(([variable], at) => ({ variable, result: results[at] })) };
}
