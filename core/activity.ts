// What is counted about each function. Counters are sums, so those of any nodes, functions and periods can be added.
import type { Activity, Percentiles } from "../proto/gen/index.js";

/** Functions past this many share one name, which bounds the statistics and the metrics' labels. */
export const MAX_COUNTED_FUNCTIONS = 200;
export const OTHER_FUNCTIONS = "(other)";

/** The series that are kept, finest first. */
export const SERIES: [stepMs: number, length: number][] = [
  [2000, 450],
  [30_000, 360],
  [300_000, 288],
];

/** By name; one that is absent is 0. A histogram is `waitUs`, its sum, and `wait0`, `wait1`…, its buckets. */
export type Counters = Partial<Record<string, number>>;
export type Timing = "wait" | "run";

const FIRST_BOUND_US = 125;
/** The last has no upper bound; the one before ends at 2.3 hours. */
export const BUCKETS = 28;

export function bucketOf(us: number): number {
  const steps = Math.ceil(us / FIRST_BOUND_US);
  return steps <= 1 ? 0 : Math.min(BUCKETS - 1, 32 - Math.clz32(Math.min(steps, 2 ** 30) - 1));
}

export function upperBoundMs(bucket: number): number {
  return (FIRST_BOUND_US * 2 ** bucket) / 1000;
}

export function bucketsOf(counters: Counters, timing: Timing): number[] {
  return Array.from({ length: BUCKETS }, (_, bucket) => counters[timing + bucket] ?? 0);
}

export function addCounters(sums: Counters, counters: Counters): Counters {
  for (const name in counters) sums[name] = (sums[name] ?? 0) + (counters[name] ?? 0);
  return sums;
}

function percentilesOf(counters: Counters, timing: Timing): Percentiles | undefined {
  const buckets = bucketsOf(counters, timing);
  const count = buckets.reduce((sum, inBucket) => sum + inBucket, 0);
  if (count === 0) return undefined;
  const at = (share: number) => {
    let [bucket, rank] = [0, share * count];
    for (; rank > (buckets[bucket] as number); bucket++) rank -= buckets[bucket] as number;
    const lower = bucket === 0 ? 0 : upperBoundMs(bucket - 1);
    return lower + ((upperBoundMs(bucket) - lower) * rank) / (buckets[bucket] as number);
  };
  return { p50Ms: at(0.5), p95Ms: at(0.95), p99Ms: at(0.99), meanMs: (counters[`${timing}Us`] ?? 0) / count / 1000 };
}

export function activityOf(counters: Counters, periodMs: number): Activity {
  const { submitted = 0, done = 0, failed = 0, cancelled = 0, retried = 0 } = counters;
  const [wait, run] = [percentilesOf(counters, "wait"), percentilesOf(counters, "run")];
  return { periodMs, submitted, done, failed, cancelled, retried, wait, run };
}
