import type { Driver } from "./driver.js";
import { type Outcome, type Round, range, START_UP, sum, type Workload } from "./workloads.js";

export interface Measurement {
  /** The median of `rounds`. */
  figure: number;
  rounds: number[];
  /** The first round on a system that has just started. */
  first: number;
}

/** Servers run for long, so each system is timed once its code has been compiled and its caches are filled. */
const WARM_UP_MS = 4000;

/** A warm-up and then `rounds` rounds, all checked, on a fresh system. Null if the system has no such feature. */
export async function measure(
  start: () => Driver,
  workload: Workload,
  rounds: number,
  warmUpMs = WARM_UP_MS,
): Promise<Measurement | null> {
  const driver = workload.name === START_UP ? restarting(start) : start();
  try {
    const { name, size, repeats, rate } = workload;
    const figures: number[] = [];
    let first: number | undefined;
    let [played, warmMs] = [0, 0];
    while (figures.length < rounds) {
      const round = { workload: name, size, repeats, seed: ++played * 100_003 };
      const outcome = await driver.run(round);
      if (outcome === null) return null;
      check(workload, round, outcome);
      const timeMs = median(outcome.timesMs);
      const figure = rate ? (rate.amount * 1000) / timeMs : timeMs;
      first ??= figure;
      if (warmMs < warmUpMs) warmMs += sum(outcome.timesMs);
      else figures.push(figure);
    }
    return { figure: median(figures), rounds: figures, first: Number(first) };
  } finally {
    await driver.stop();
  }
}

/** Starts the system anew for each round, and times that too. */
function restarting(start: () => Driver): Driver {
  return {
    async run(round) {
      const startedAt = performance.now();
      const driver = start();
      try {
        const outcome = await driver.run({ ...round, workload: "round-trip" });
        return outcome && { ...outcome, timesMs: [performance.now() - startedAt] };
      } finally {
        await driver.stop();
      }
    },
    stop: async () => {},
  };
}

function check(workload: Workload, { size, repeats, seed }: Round, { results, timesMs }: Outcome): void {
  if (timesMs.length !== repeats) throw new Error(`It gave ${timesMs.length} times, not ${repeats}.`);
  const expected = range(repeats, seed).flatMap((from) => workload.expected(size, from));
  if (results.length !== expected.length) throw new Error(`It gave ${results.length} results, not ${expected.length}.`);
  const wrong = expected.findIndex((value, index) => value !== results[index]);
  if (wrong >= 0) throw new Error(`Result ${wrong} is ${results[wrong]}, not ${expected[wrong]}.`);
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (Number(sorted[(sorted.length - 1) >> 1]) + Number(sorted[sorted.length >> 1])) / 2;
}
