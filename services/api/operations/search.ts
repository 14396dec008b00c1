// Finds tasks in the store's index.
import { FleetError, quote } from "../../../core/errors.js";
import { ID_LENGTH, parseId, type TaskId } from "../../../core/ids.js";
import { checkName } from "../../../core/names.js";
import { searchable } from "../../../core/tasks/label.js";
import { ALL_STATES } from "../../../core/tasks/states.js";
import type { ResolveIdResponse, TaskFilter } from "../../../proto/gen/index.js";
import type { NamespaceStore } from "../../store/namespace-store.js";
import type { IndexPosition, TaskQuery } from "../../store/operation-scripts.js";
import { taskCounts } from "../../store/queries.js";

type Counts = Awaited<ReturnType<typeof taskCounts>>;

const DIGITS = /^[0-9a-f]{4,40}$/;
/** A search for fewer digits finds no returns, which would only look like mistakes. */
const DIGITS_OF_A_RETURN = 8;
const PER_SCRIPT = 2000;

export interface Found {
  ids: TaskId[];
  /** Where to go on, unless there are no more. */
  before?: IndexPosition;
  now: number;
}

export interface Reach {
  limit: number;
  before?: IndexPosition;
  /** Stop after this long, with what there is. */
  withinMs?: number;
}

export function queryOf(filter: TaskFilter, counts: Counts): TaskQuery {
  const { stateMask = 0, nodeId, parentId, sinceMs, untilMs } = filter;
  if (stateMask > ALL_STATES) throw new FleetError("INVALID_ARGUMENT", `${stateMask} is not a mask of task states.`);
  const text = searchable(filter.search?.trim() ?? "");
  const names = new Set(counts.map(({ profile }) => profile.function));
  const search = {
    text,
    functions: [...names].filter((name) => name.toLowerCase().includes(text)),
    digits: DIGITS.test(text) ? text : undefined,
    returns: text.length >= DIGITS_OF_A_RETURN ? mostReturns(counts) : 0,
  };
  return {
    states: stateMask || ALL_STATES,
    function: filter.function ? checkName(filter.function, "A function's name") : undefined,
    node: nodeId?.toLowerCase() || undefined,
    parent: parentId ? parseId(parentId, "The parent ID") : undefined,
    sinceMs: sinceMs || undefined,
    untilMs: untilMs || undefined,
    search: text ? search : undefined,
  };
}

/** Newest first. */
export async function findTasks(store: NamespaceStore, query: TaskQuery, reach: Reach): Promise<Found> {
  const deadline = performance.now() + (reach.withinMs ?? Number.POSITIVE_INFINITY);
  const ids: TaskId[] = [];
  for (let { before } = reach; ; ) {
    const page = await store.run("find-tasks", {
      ...query,
      before,
      limit: Math.min(PER_SCRIPT, reach.limit - ids.length),
    });
    ids.push(...page.ids);
    before = page.before;
    if (!before || ids.length === reach.limit || performance.now() > deadline) return { ...page, ids };
  }
}

/** All that match, a few at a time. Tasks that are submitted meanwhile are not among them. */
export async function* eachMatching(store: NamespaceStore, filter: TaskFilter, signal: AbortSignal) {
  const query = queryOf(filter, await taskCounts(store));
  let before: IndexPosition | undefined;
  do {
    const page = await store.run("find-tasks", { ...query, before, limit: 500 });
    if (page.ids.length > 0) yield page.ids;
    before = page.before;
  } while (before && !signal.aborted);
}

export async function resolveId(store: NamespaceStore, prefix: string): Promise<ResolveIdResponse> {
  const digits = prefix.trim().toLowerCase().replace(/^@/, "");
  if (!DIGITS.test(digits)) {
    throw new FleetError("MALFORMED_ID", `An ID is 4 to ${ID_LENGTH} hex digits, not ${quote(prefix)}.`);
  }
  const search = { digits, returns: mostReturns(await taskCounts(store)) };
  const { ids } = await findTasks(store, { states: ALL_STATES, search }, { limit: 2 });
  const [taskId, other] = ids;
  if (!taskId)
    throw new FleetError("NOT_FOUND", `No task's or return's ID starts with ${digits}. It may have expired.`);
  const completed = (id: string) => digits.slice(0, 2) + id.slice(2);
  if (other) {
    const both = `${completed(taskId)} and ${completed(other)}`;
    throw new FleetError("AMBIGUOUS_ID", `Several IDs start with ${digits}, such as ${both}. Give more digits.`);
  }
  return { taskId, objectId: taskId.startsWith(digits) ? undefined : completed(taskId) };
}

function mostReturns(counts: Counts): number {
  return counts.reduce((most, { profile }) => Math.max(most, profile.returns), 0);
}
