import type { Driver } from "./driver.js";
import { type Outcome, type Round, range, START_UP, type Workload } from "./workloads.js";

export interface Measurement {
  /** The median of `rounds`. */
  figure: number;
  rounds: number[];
}

/** One warm-up and then `rounds` rounds, all checked, on a fresh system. Null if the system has no such feature. */
export async function measure(start: () => Driver, workload: Workload, rounds: number): Promise<Measurement | null> {
  const driver = workload.name === START_UP ? restarting(start) : start();
  try {
    const figures: number[] = [];
    for (const index of range(rounds + 1)) {
      const { name, size, repeats, rate } = workload;
      const round = { workload: name, size, repeats, seed: (index + 1) * 100_003 };
      const outcome = await driver.run(round);
      if (outcome === null) return null;
      check(workload, round, outcome);
      const timeMs = median(outcome.timesMs);
      if (index > 0) figures.push(rate ? (rate.amount * 1000) / timeMs : timeMs);
    }
    return { figure: median(figures), rounds: figures };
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
