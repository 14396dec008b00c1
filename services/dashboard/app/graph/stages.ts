// Folds a graph of tasks into few enough boxes to read.
import type { GraphEdge, TaskSummary } from "../../../../proto/gen/index.js";

export interface Stage {
  key: string;
  title: string;
  tasks: TaskSummary[];
}

export interface Link {
  from: string;
  to: string;
  /** It stands for parenthood alone, not for a dependency. */
  isChild: boolean;
}

export interface Folded {
  stages: Stage[];
  links: Link[];
}

const MAX_STAGES = 40;
const REST = "other functions";

/** A box for each task. */
export function unfolded(tasks: readonly TaskSummary[], edges: readonly GraphEdge[]): Folded {
  return foldBy(tasks, edges, ({ id = "", name, function: called = "" }) => [id, name || called]);
}

/** A box for each function at each depth; if those are too many, for each function; then only for the largest. */
export function folded(tasks: readonly TaskSummary[], edges: readonly GraphEdge[]): Folded {
  const depths = depthsOf(tasks.length, edges);
  const byDepth = foldBy(tasks, edges, ({ function: name = "" }, at) => [`${depths[at]} ${name}`, name]);
  if (byDepth.stages.length <= MAX_STAGES) return byDepth;
  const byFunction = foldBy(tasks, edges, ({ function: name = "" }) => [name, name]);
  if (byFunction.stages.length <= MAX_STAGES) return byFunction;
  const largest = byFunction.stages.sort((a, b) => b.tasks.length - a.tasks.length).slice(0, MAX_STAGES - 1);
  const kept = new Set(largest.map(({ key }) => key));
  return foldBy(tasks, edges, ({ function: name = "" }) => (kept.has(name) ? [name, name] : [REST, REST]));
}

function foldBy(
  tasks: readonly TaskSummary[],
  edges: readonly GraphEdge[],
  stageOf: (task: TaskSummary, position: number) => [key: string, title: string],
): Folded {
  const stages = new Map<string, Stage>();
  const keys = tasks.map((task, position) => {
    const [key, title] = stageOf(task, position);
    const stage = stages.get(key) ?? { key, title, tasks: [] };
    stages.set(key, stage);
    stage.tasks.push(task);
    return key;
  });
  const links = new Map<string, Link>();
  for (const edge of edges) {
    const [from = "", to = ""] = [keys[edge.from ?? 0], keys[edge.to ?? 0]];
    const name = `${from}\n${to}`;
    if (from !== to)
      links.set(name, { from, to, isChild: edge.kind === "CHILD" && links.get(name)?.isChild !== false });
  }
  // Sorted, so that the same graph is drawn the same way whichever task it was asked about.
  const sorted = <T>(map: Map<string, T>) => [...map.keys()].sort().map((key) => map.get(key) as T);
  return { stages: sorted(stages), links: sorted(links) };
}

/** The longest path to each task. */
function depthsOf(count: number, edges: readonly GraphEdge[]): Uint32Array {
  const depths = new Uint32Array(count);
  const unseen = new Uint32Array(count);
  const next = Array.from({ length: count }, (): number[] => []);
  for (const { from = 0, to = 0 } of edges) {
    next[from]?.push(to);
    unseen[to] = (unseen[to] ?? 0) + 1;
  }
  const ready = [...unseen.keys()].filter((task) => unseen[task] === 0);
  for (const task of ready) {
    for (const later of next[task] ?? []) {
      depths[later] = Math.max(depths[later] ?? 0, (depths[task] ?? 0) + 1);
      unseen[later] = (unseen[later] ?? 0) - 1;
      if (unseen[later] === 0) ready.push(later);
    }
  }
  return depths;
}
