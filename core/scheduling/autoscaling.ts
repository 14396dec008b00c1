// How many workers to start, and which to drain.
import { type Layout, place } from "./placement.js";
import { fits, minus, plus, type Resources } from "./resources.js";

/** The tasks that have one resource demand and wait only for room. */
export interface ShapeDemand {
  demand: Resources;
  ready: number;
  /** Delayed or scheduled, and due soon. */
  upcoming: number;
  /** Of both kinds: how many have no measured duration, and how long the others should take in all. */
  unmeasured: number;
  workMs: number;
  /** Since a node last took any of those that are ready. */
  waitedMs: number;
}

/** A node that takes work. */
export interface ScalingNode {
  id: string;
  total: Resources;
  free: Resources;
  reserved: Resources;
  /** How long it has had no task, actor or bundle; undefined while it has one. */
  idleMs: number | undefined;
  /** Whether it is of the pool that is being scaled. Others are counted on, and never drained. */
  inPool: boolean;
}

export interface Situation {
  shapes: readonly ShapeDemand[];
  groups: readonly Layout[];
  nodes: readonly ScalingNode[];
  /** The pool's workers that have yet to join, and those that are on their way out. */
  starting: number;
  leaving: number;
}

export interface ScalingPolicy {
  /** What one new worker offers. */
  worker: Resources;
  min: number;
  max: number;
  /** Drain a worker that has been idle this long. */
  idleMs: number;
  /** How much measured work may be queued for each place that runs it. */
  backlogMs: number;
}

export interface ScalingDecision {
  start: number;
  drain: string[];
}

interface Room {
  id: string;
  free: Resources;
  unreserved: Resources;
  needed: boolean;
}

/** Seats the demand on the nodes that there are, and then on new ones. What no allowed number could hold starts none. */
export function decideScaling(situation: Situation, policy: ScalingPolicy): ScalingDecision {
  const { nodes, starting, leaving } = situation;
  const size = nodes.filter((node) => node.inPool).length + starting;
  const allowed = Math.max(0, policy.max - size - leaving);
  const roomOf = (id: string, free: Resources, unreserved: Resources) => ({ id, free, unreserved, needed: false });
  // Those that would stay anyway fill first, so that the others can go.
  const wouldGo = (node: ScalingNode) => (node.inPool ? (node.idleMs ?? -1) : -1);
  const existing = nodes
    .toSorted((a, b) => wouldGo(a) - wouldGo(b))
    .map(({ id, free, total, reserved }) => roomOf(id, free, minus(total, reserved)));
  // Starting workers are seated as new ones are, so that the next round comes to the same answer.
  const future = Array.from({ length: starting + allowed }, (_, at) => roomOf(`+${at}`, policy.worker, policy.worker));
  const rooms = [...existing, ...future];

  for (const group of situation.groups) seatGroup(group, rooms, existing.length);
  for (const shape of situation.shapes.toSorted((a, b) => share(b.demand, policy) - share(a.demand, policy))) {
    seatTasks(shape.demand, placesFor(shape, nodes, policy), rooms);
  }

  const wanted = future.findLastIndex((room) => room.needed) + 1 - starting;
  const start = Math.min(allowed, Math.max(0, wanted, policy.min - size));
  const spare = existing.filter((room) => !room.needed).map((room) => room.id);
  const idle = nodes.filter((node) => wouldGo(node) >= policy.idleMs && spare.includes(node.id));
  const longestFirst = idle.sort((a, b) => wouldGo(b) - wouldGo(a)).map((node) => node.id);
  return { start, drain: longestFirst.slice(0, Math.max(0, size - starting - policy.min)) };
}

/** How many of its tasks should run at once, beyond those that do. A queue of quick tasks that is moving needs none. */
function placesFor(shape: ShapeDemand, nodes: readonly ScalingNode[], policy: ScalingPolicy) {
  const { demand, ready, upcoming, unmeasured, workMs, waitedMs } = shape;
  const isServed = nodes.some((node) => fits(demand, node.total));
  const least = isServed && upcoming === 0 && waitedMs < policy.backlogMs ? 0 : 1;
  return Math.min(ready + upcoming, Math.max(least, unmeasured + Math.floor(workMs / Math.max(1, policy.backlogMs))));
}

/** The largest part of a worker that the demand takes. */
function share(demand: Resources, { worker }: ScalingPolicy): number {
  return Math.max(0, ...Object.entries(demand).map(([name, amount]) => amount / (worker[name] ?? 1)));
}

function seatTasks(demand: Resources, count: number, rooms: readonly Room[]): void {
  let left = count;
  for (const room of rooms) {
    const most = Object.entries(demand).map(([name, amount]) => Math.floor((room.free[name] ?? 0) / amount));
    const seated = Math.min(left, ...most);
    if (seated <= 0) continue;
    [room.free, room.needed] = [plus(room.free, demand, -seated), true];
    left -= seated;
  }
}

/** On the fewest rooms beyond the first `present`: in what is free, or else in what will be when tasks have ended. */
function seatGroup(group: Layout, rooms: readonly Room[], present: number): void {
  const end = Math.max(present, rooms.findLastIndex((room) => room.needed) + 1);
  for (const kind of ["free", "unreserved"] as const) {
    const placeOn = (count: number) =>
      place(
        group,
        rooms.slice(0, count).map((room) => ({ id: room.id, free: room[kind] })),
      );
    let [low, high] = [end, Math.min(rooms.length, end + group.bundles.length)];
    let best = placeOn(high);
    if (!best) continue;
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      const found = placeOn(middle);
      if (found) [best, high] = [found, middle];
      else low = middle + 1;
    }
    for (const [index, bundle] of group.bundles.entries()) {
      const room = group.nodes[index] ? undefined : rooms.find(({ id }) => id === best[index]);
      if (room)
        [room.free, room.unreserved, room.needed] = [minus(room.free, bundle), minus(room.unreserved, bundle), true];
    }
    return;
  }
}
