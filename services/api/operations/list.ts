import { FleetError } from "../../../core/errors.js";
import { checkLimit } from "../../../core/limits.js";
import type { ListTasksRequest, ListTasksResponse } from "../../../proto/gen/index.js";
import { redisNow } from "../../store/clock.js";
import type { NamespaceStore } from "../../store/namespace-store.js";
import type { IndexPosition } from "../../store/operation-scripts.js";
import { taskCounts } from "../../store/queries.js";
import { findTasks, queryOf } from "./search.js";
import { summarizeTasks } from "./summaries.js";

const DEFAULT_PAGE = 50;
const LARGEST_PAGE = 500;
const SEARCH_MS = 150;

export async function listTasks(store: NamespaceStore, request: ListTasksRequest): Promise<ListTasksResponse> {
  const limit = request.pageSize || DEFAULT_PAGE;
  checkLimit(limit, LARGEST_PAGE, "Tasks on one page");
  const before = positionOf(request.pageToken);
  const counts = await taskCounts(store);
  const query = queryOf(request.filter ?? {}, counts);
  const { states, function: name, ...narrower } = query;
  const candidates = counts
    .filter(({ profile, state }) => states & state && (!name || profile.function === name))
    .reduce((sum, { count }) => sum + count, 0);
  const total = Object.values(narrower).some(Boolean) ? undefined : candidates;
  if (candidates === 0) return { total, nowMs: await redisNow(store) };
  const found = await findTasks(store, query, { limit, before, withinMs: SEARCH_MS });
  const isWhole = !before && found.ids.length === total;
  const nextPageToken = isWhole ? undefined : found.before?.join("-");
  return { tasks: await summarizeTasks(store, found.ids), nextPageToken, total, nowMs: found.now };
}

function positionOf(pageToken: string | undefined): IndexPosition | undefined {
  if (!pageToken) return undefined;
  const match = /^(\d{1,10})-(\d{1,4})$/.exec(pageToken);
  if (!match) throw new FleetError("INVALID_ARGUMENT", "The page token is not one that ListTasks returned.");
  return [Number(match[1]), Number(match[2])];
}
