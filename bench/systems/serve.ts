import { createWriteStream } from "node:fs";
import { createInterface } from "node:readline";
import { type Outcome, type Round, range } from "../workloads.js";

/** One repeat of a workload. Only the work that it gives to `timed` counts. */
export type Repeat = (
  size: number,
  seed: number,
  timed: <T>(work: () => Promise<T>) => Promise<T>,
) => Promise<number[]>;

/** The driver's side of `startDriver`. Resolves when there are no more rounds. */
export async function serve(workloads: Record<string, Repeat>): Promise<void> {
  const replies = createWriteStream("", { fd: 3 });
  for await (const line of createInterface(process.stdin)) {
    const round = JSON.parse(line) as Round;
    const repeat = workloads[round.workload];
    replies.write(`${JSON.stringify(repeat ? await run(repeat, round) : null)}\n`);
  }
}

async function run(repeat: Repeat, { size, repeats, seed }: Round): Promise<Outcome> {
  const timesMs: number[] = [];
  const results: number[][] = [];
  async function timed<T>(work: () => Promise<T>): Promise<T> {
    const startedAt = performance.now();
    const result = await work();
    timesMs.push(performance.now() - startedAt);
    return result;
  }
  for (const from of range(repeats, seed)) results.push(await repeat(size, from, timed));
  return { timesMs, results: results.flat() };
}
