import { activityOf, addCounters, type Counters, SERIES } from "../../../core/activity.js";
import { checkLimit } from "../../../core/limits.js";
import { stateName } from "../../../core/tasks/states.js";
import type { GetOverviewRequest, GetOverviewResponse, OverviewPoint } from "../../../proto/gen/index.js";
import { redisNow } from "../../store/clock.js";
import type { NamespaceStore } from "../../store/namespace-store.js";
import { taskCounts } from "../../store/queries.js";
import { samples } from "../../store/statistics.js";

const DEFAULT_WINDOW_MS = 300_000;
const LONGEST_WINDOW_MS = Math.max(...SERIES.map(([stepMs, length]) => stepMs * length));

const noCounts = (): Counters => ({ waiting: 0, scheduled: 0, running: 0, done: 0, failed: 0, cancelled: 0 });

export async function getOverview(store: NamespaceStore, request: GetOverviewRequest): Promise<GetOverviewResponse> {
  const windowMs = request.windowMs || DEFAULT_WINDOW_MS;
  checkLimit(windowMs, LONGEST_WINDOW_MS, "Milliseconds in the window");
  const [stepMs] = SERIES.find(([step, length]) => step * length >= windowMs) as [number, number];
  const [nowMs, stored] = await Promise.all([redisNow(store), taskCounts(store)]);
  const isWanted = (name: string) => !request.function || name === request.function;

  const byName = new Map<string, { counts: Counters; sums: Counters }>();
  const entryOf = (name: string) => {
    const entry = byName.get(name) ?? { counts: noCounts(), sums: {} };
    byName.set(name, entry);
    return entry;
  };
  for (const { profile, state, count } of stored) {
    const counts = { [stateName(state).toLowerCase()]: count };
    if (isWanted(profile.function)) addCounters(entryOf(profile.function).counts, counts);
  }

  const points: OverviewPoint[] = [];
  let periodMs = 0;
  for await (const sample of samples(store, stepMs, nowMs - windowMs)) {
    const sums: Counters = { backlog: 0, running: 0 };
    for (const [name, counters] of sample.functions) {
      if (isWanted(name)) for (const into of [sums, entryOf(name).sums]) addCounters(into, counters);
    }
    periodMs += sample.periodMs;
    const activity = activityOf(sums, sample.periodMs);
    points.push({ atMs: sample.at, activity, backlog: sums.backlog, running: sums.running });
  }

  const entries = [...byName].sort(([a], [b]) => (a < b ? -1 : 1));
  const { usedBytes, ceilingBytes } = store.shard.memory;
  return {
    nowMs,
    counts: entries.reduce((all, [, { counts }]) => addCounters(all, counts), noCounts()),
    activity: activityOf(
      entries.reduce((all, [, { sums }]) => addCounters(all, sums), {}),
      periodMs,
    ),
    functions: entries.map(([name, { counts, sums }]) => ({
      function: name,
      counts,
      activity: activityOf(sums, periodMs),
    })),
    points: points.reverse(),
    storeUsedBytes: usedBytes,
    storeCeilingBytes: Number.isFinite(ceilingBytes) ? Math.floor(ceilingBytes) : undefined,
  };
}
