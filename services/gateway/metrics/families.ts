// The fleet's metrics. All are read from the store, so every gateway reports the same values.
import {
  BUCKETS,
  bucketsOf,
  type Counters,
  OTHER_FUNCTIONS,
  type Timing,
  upperBoundMs,
} from "../../../core/activity.js";
import { minus, plus, positive, type Resources, toAmounts } from "../../../core/scheduling/resources.js";
import { hasEnded, STATE, stateName } from "../../../core/tasks/states.js";
import { readDemand } from "../../api/demand.js";
import type { Namespace } from "../../api/namespace.js";
import { liveNodes, taskCounts } from "../../store/queries.js";
import { totals } from "../../store/statistics.js";

/** By name, less `taskfleet_`. Prometheus adds `_total` to a counter's. */
export const FAMILIES = {
  tasks_submitted: ["counter", "Tasks recorded."],
  tasks_ended: ["counter", "Tasks that ended as done, failed or cancelled."],
  task_retries: ["counter", "Attempts that failed and were followed by another."],
  task_wait_seconds: ["histogram", "Time from ready to started, for each attempt."],
  task_run_seconds: ["histogram", "Time from started to ended, for each attempt."],
  tasks: ["gauge", "Tasks in the store."],
  tasks_ready: ["gauge", "Tasks that wait only for room on a node."],
  queue_unserved_seconds: ["gauge", "The longest that a queue with ready tasks has gone without a node taking any."],
  actors: ["gauge", "Actors that have not died."],
  nodes: ["gauge", "Workers that hold a lease."],
  executors: ["gauge", "Executor processes."],
  resource_capacity: ["gauge", "What the nodes have."],
  resource_used: ["gauge", "What tasks, actors and placement groups hold."],
  resource_demand: ["gauge", "What ready tasks and unplaced groups ask for, beyond what is used."],
  store_used_bytes: ["gauge", "Memory in use on the namespace's Redis server, which others may share."],
  store_ceiling_bytes: ["gauge", "That server's ceiling. New work is refused at 75% of it."],
} as const;

export type FamilyName = keyof typeof FAMILIES;
export type Histogram = { buckets: { boundaries: number[]; counts: number[] }; count: number; sum: number };
export type Point = [family: FamilyName, labels: Record<string, string>, value: number | Histogram];

const MOST_RESOURCES = 32;

export async function readPoints(namespaces: readonly Namespace[]): Promise<Point[]> {
  const points: Point[] = [];
  for (const namespace of namespaces) {
    const parts = await Promise.all([ofTasks(namespace), ofNodes(namespace), ofStore(namespace)]);
    for (const [family, labels, value] of parts.flat()) {
      points.push([family, { fleet_namespace: namespace.store.name, ...labels }, value]);
    }
  }
  return points;
}

async function ofStore({ store }: Namespace): Promise<Point[]> {
  const { memory } = store.shard;
  await memory.refresh();
  return [
    ["store_used_bytes", {}, memory.usedBytes],
    ["store_ceiling_bytes", {}, memory.ceilingBytes],
  ];
}

async function ofTasks({ store }: Namespace): Promise<Point[]> {
  const [byFunction, counts] = await Promise.all([totals(store), taskCounts(store)]);
  const stored = new Map<string, number>();
  let actors = 0;
  for (const { profile, state, count } of counts) {
    const key = `${state} ${byFunction.has(profile.function) ? profile.function : OTHER_FUNCTIONS}`;
    if (!profile.actor) stored.set(key, (stored.get(key) ?? 0) + count);
    else if (!hasEnded(state)) actors += count;
  }
  const points: Point[] = [["actors", {}, actors]];
  for (const [name, counters] of byFunction) {
    const labels = { function: name };
    points.push(
      ["tasks_submitted", labels, counters.submitted ?? 0],
      ["task_retries", labels, counters.retried ?? 0],
      ["task_wait_seconds", labels, histogramOf(counters, "wait")],
      ["task_run_seconds", labels, histogramOf(counters, "run")],
    );
    for (const bit of Object.values(STATE)) {
      const state = stateName(bit).toLowerCase();
      points.push(["tasks", { ...labels, state }, stored.get(`${bit} ${name}`) ?? 0]);
      if (hasEnded(bit)) points.push(["tasks_ended", { ...labels, state }, counters[state] ?? 0]);
    }
  }
  return points;
}

/** With every second bound of the stored one, which halves the series. */
function histogramOf(counters: Counters, timing: Timing): Histogram {
  const counts = Array.from({ length: BUCKETS / 2 }, () => 0);
  for (const [bucket, count] of bucketsOf(counters, timing).entries()) (counts[bucket >> 1] as number) += count;
  const boundaries = counts.slice(1).map((_, at) => upperBoundMs(2 * at + 1) / 1000);
  const count = counts.reduce((sum, inBucket) => sum + inBucket, 0);
  return { buckets: { boundaries, counts }, count, sum: (counters[`${timing}Us`] ?? 0) / 1e6 };
}

async function ofNodes(namespace: Namespace): Promise<Point[]> {
  const [nodes, { shapes, groups }] = await Promise.all([liveNodes(namespace.store), readDemand(namespace, 0)]);
  const sum = (all: Resources[]) => toAmounts(all.reduce((total, one) => plus(total, one), {}));
  const working = nodes.filter((node) => !node.draining);
  const amounts = {
    resource_capacity: sum(working.map(({ total }) => total)),
    resource_used: sum(working.map(({ total, free }) => minus(total, positive(free)))),
    resource_demand: sum([
      ...shapes.map(({ demand, ready }) => plus({}, demand, ready)),
      ...groups.flatMap(({ bundles }) => bundles),
    ]),
  };
  const points: Point[] = [
    ["nodes", { state: "working" }, working.length],
    ["nodes", { state: "draining" }, nodes.length - working.length],
    ["executors", {}, nodes.reduce((count, node) => count + node.executors, 0)],
    ["tasks_ready", {}, shapes.reduce((count, shape) => count + shape.ready, 0)],
    ["queue_unserved_seconds", {}, Math.max(0, ...shapes.map((shape) => shape.waitedMs)) / 1000],
  ];
  const resources = new Set(["cpu", ...Object.values(amounts).flatMap(Object.keys)]);
  for (const resource of [...resources].slice(0, MOST_RESOURCES)) {
    for (const [family, of] of Object.entries(amounts))
      points.push([family as FamilyName, { resource }, of[resource] ?? 0]);
  }
  return points;
}
