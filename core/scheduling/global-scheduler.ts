// Which node a ready task should go to. Most tasks have no preference, go to a shared queue, and never come here.
import { fits, type Resources } from "./resources.js";

/** Smaller objects are not worth going to. */
export const LOCALITY_BYTES = 1024 * 1024;
/** What a node is taken to read from the blob store: 200 MB a second. */
const BYTES_PER_MS = 200_000;
/** What a function is taken to need until it has been measured. */
const UNMEASURED_MS = 100;

export interface NodeLoad {
  id: string;
  /** What placement groups leave of it. */
  capacity: Resources;
  free: Resources;
  /** Tasks in its own queue. */
  queued: number;
}

export interface Traveller {
  demand: Resources;
  durationMs?: number;
  /** Its large arguments, with the nodes that have each. */
  objects: readonly { bytes: number; nodes: readonly string[] }[];
  spread?: boolean;
}

export interface Destination {
  node: string;
  /** How long it is worth waiting there while another node is idle. */
  patienceMs: number;
}

/** A destination for each task, or nothing for the shared queue. `turn` counts the tasks that were spread before. */
export function route(tasks: readonly Traveller[], loads: readonly NodeLoad[], turn = 0): (Destination | undefined)[] {
  const nodes = loads.map((node) => ({ ...node }));
  return tasks.map((task) => {
    const able = nodes.filter((node) => fits(task.demand, node.capacity));
    const [node, patienceMs = 0] = task.spread ? [nextInTurn(task, able, turn++)] : nearest(task, able);
    if (node) node.queued++;
    return node && { node: node.id, patienceMs };
  });
}

function nextInTurn(task: Traveller, nodes: readonly NodeLoad[], turn: number): NodeLoad | undefined {
  const first = turn % nodes.length;
  const inTurn = [...nodes.slice(first), ...nodes.slice(0, first)];
  return inTurn.find((node) => backlogMs(task, node) === 0) ?? inTurn[0];
}

/** The node with the most of the task's bytes, among those whose backlog costs less than the transfer that they save. */
function nearest(task: Traveller, nodes: readonly NodeLoad[]): [node?: NodeLoad, savedMs?: number] {
  const bytesOn = new Map<string, number>();
  for (const { bytes, nodes: holders } of task.objects) {
    for (const id of holders) bytesOn.set(id, (bytesOn.get(id) ?? 0) + bytes);
  }
  const fewest = Math.min(...nodes.map(({ id }) => bytesOn.get(id) ?? 0));
  const [best] = nodes
    .map((node) => ({ node, savedMs: ((bytesOn.get(node.id) ?? 0) - fewest) / BYTES_PER_MS }))
    .filter(({ node, savedMs }) => savedMs > 0 && backlogMs(task, node) <= savedMs)
    .sort((a, b) => b.savedMs - a.savedMs || backlogMs(task, a.node) - backlogMs(task, b.node));
  return best ? [best.node, Math.ceil(best.savedMs)] : [];
}

/** How long the task would wait on the node, if the tasks ahead of it are like it. */
function backlogMs({ demand, durationMs = UNMEASURED_MS }: Traveller, { capacity, free, queued }: NodeLoad): number {
  const times = (room: Resources) =>
    Math.max(0, Math.min(...Object.entries(demand).map(([name, units]) => Math.floor((room[name] ?? 0) / units))));
  return (Math.max(0, queued + 1 - times(free)) * durationMs) / times(capacity);
}
