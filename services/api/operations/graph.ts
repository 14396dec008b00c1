// The store keeps no edges from a finished task to its dependants, so they are read from the specs of likely tasks.
import { type ObjectId, parseId, rowKey, type TaskId } from "../../../core/ids.js";
import { checkLimit } from "../../../core/limits.js";
import { ALL_STATES } from "../../../core/tasks/states.js";
import { inputsOf, parseSpec } from "../../../core/tasks/stored-spec.js";
import type { GetGraphRequest, GetGraphResponse, GraphEdge } from "../../../proto/gen/index.js";
import type { NamespaceStore } from "../../store/namespace-store.js";
import { storedSpecs } from "../../store/queries.js";
import { noSuchTask } from "../tasks/describe.js";
import { findTasks } from "./search.js";
import { summarizeTasks } from "./summaries.js";

const DEFAULT_TASKS = 500;
const MOST_TASKS = 5000;
const MOST_EDGES = 50_000;
const NEARBY_TASKS = 10_000;
/** About half of the nearby tasks. */
const LATER_CHAPTERS = 10;
const SPEC_BYTES = 16 * 1024 * 1024;
const SEARCH_MS = 100;

type Source = [id: TaskId | ObjectId, kind: "ARGUMENT" | "AFTER" | "CHILD"];

/** The edges of the tasks whose specs have been read, by row key. */
class Edges {
  readonly sources = new Map<string, Source[]>();
  readonly targets = new Map<string, TaskId[]>();
  bytes = 0;

  constructor(private readonly store: NamespaceStore) {}

  async read(ids: readonly (TaskId | ObjectId)[]): Promise<void> {
    const unread = new Map(ids.flatMap((id) => (this.sources.has(rowKey(id)) ? [] : [[rowKey(id), id as TaskId]])));
    for await (const [key, text] of storedSpecs(this.store, [...unread.keys()])) {
      const [parent, , args, extras] = parseSpec(text);
      const sources: Source[] = [[parent, "CHILD"]];
      for (const id of inputsOf(args)) sources.push([id, "ARGUMENT"]);
      for (const id of extras?.after ?? []) sources.push([id, "AFTER"]);
      this.sources.set(key, sources);
      for (const [id] of sources) {
        const targets = this.targets.get(rowKey(id));
        if (targets) targets.push(unread.get(key) as TaskId);
        else this.targets.set(rowKey(id), [unread.get(key) as TaskId]);
      }
      this.bytes += text.length;
      if (this.bytes > SPEC_BYTES) return;
    }
  }

  neighbours(id: TaskId): TaskId[] {
    const sources = (this.sources.get(rowKey(id)) ?? []).map(([source]) => source as TaskId);
    return [...sources, ...(this.targets.get(rowKey(id)) ?? [])];
  }
}

export async function getGraph(store: NamespaceStore, request: GetGraphRequest): Promise<GetGraphResponse> {
  const most = request.maxTasks || DEFAULT_TASKS;
  checkLimit(most, MOST_TASKS, "Tasks in one graph");
  const asked = parseId<TaskId>(request.id ?? "", "A task ID");
  const [row] = await store.run("summarize", { keys: [rowKey(asked)] });
  const edges = new Edges(store);
  await edges.read([asked]);
  const parent = edges.sources.get(rowKey(asked))?.[0]?.[0];
  if (!row || !parent) throw noSuchTask(asked);

  const root = (row[0] + rowKey(asked)) as TaskId;
  const family = { limit: MOST_TASKS, withinMs: SEARCH_MS };
  const searches = await Promise.all([
    findTasks(store, { states: ALL_STATES }, { limit: NEARBY_TASKS, before: [row[9] + LATER_CHAPTERS, 0] }),
    findTasks(store, { states: ALL_STATES, parent: root, sinceMs: row[6] }, family),
    findTasks(store, { states: ALL_STATES, parent, sinceMs: row[6] }, family),
  ]);
  await edges.read(searches.flatMap(({ ids }) => ids.reverse()));

  const { ids, truncated } = await walk(edges, root, request.depth || Number.POSITIVE_INFINITY, most);
  const tasks = await summarizeTasks(store, ids);
  const positions = new Map(tasks.map(({ id }, at) => [rowKey(id as TaskId), at]));
  const links: GraphEdge[] = [];
  for (const [key, to] of positions) {
    for (const [source, kind] of edges.sources.get(key) ?? []) {
      const from = positions.get(rowKey(source));
      if (from !== undefined) links.push({ from, to, kind });
    }
  }
  const isCut = truncated || edges.bytes > SPEC_BYTES || links.length > MOST_EDGES || Boolean(searches[1].before);
  return { tasks, edges: links.slice(0, MOST_EDGES), truncated: isCut };
}

async function walk(edges: Edges, root: TaskId, depth: number, most: number) {
  const ids = [root];
  const seen = new Set([rowKey(root)]);
  for (let step = 0, from = 0; step < depth && from < ids.length; step++) {
    const fresh = ids
      .slice(from)
      .flatMap((id) => edges.neighbours(id))
      .filter((id) => !seen.has(rowKey(id)) && seen.add(rowKey(id)));
    from = ids.length;
    // Puts and clients are among them, and have no spec.
    const tried = fresh.slice(0, 2 * most);
    await edges.read(tried);
    ids.push(...tried.filter((id) => edges.sources.has(rowKey(id))));
    if (ids.length > most || tried.length < fresh.length) return { ids: ids.slice(0, most), truncated: true };
  }
  return { ids, truncated: false };
}
