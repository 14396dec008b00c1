import { setTimeout as sleep } from "node:timers/promises";
import { inout, input, type Mapper, nodes, output, sequence, type Variable } from "taskfleet";
import { MAPPERS } from "../../core/sequences/sequence.js";
import { range, sum } from "../workloads.js";
import { type Figures, MB, type Probe, timeMs } from "./probe.js";
import { echo, noise } from "./tasks.js";

/** Nodes report with their heartbeat, once a second. */
async function fetchedBytes(): Promise<number> {
  await sleep(1500);
  return sum((await nodes()).map((node) => node.fetchedBytes ?? 0));
}

/** A merge tree on 32 leaves, in which every value is 2 MiB. No size or duration is declared. */
function mergeTree(mapper: Mapper) {
  const steps = sequence({ mapper });
  let count = 0;
  const merge = (depth: number): Variable => {
    const inputs = depth === 0 ? [] : [merge(depth - 1), merge(depth - 1)];
    const result = steps.variable(`v${count++}`);
    steps.call(noise, 2 * MB, ...inputs.map(input), output(result));
    return result;
  };
  merge(5);
  return steps;
}

/** The bytes that each mapper moves between four nodes. */
export const mappers: Probe = async (start) => {
  await start({ workers: range(4).map(() => ["--cpus", "1"]) });
  const figures: Figures = {};
  for (const mapper of MAPPERS) {
    const before = await fetchedBytes();
    await mergeTree(mapper).run({ keep: [] });
    figures[`a merge tree under ${mapper}, MB moved`] = ((await fetchedBytes()) - before) / MB;
  }
  return figures;
};

/** A thousand chains of no-op calls, from the first line of the sequence to its results. */
export const longSequences: Probe = async (start) => {
  await start();
  const figures: Figures = {};
  const initial = range(1000).map((n) => [`v${n}`, n] as const);
  for (const calls of [10_000, 100_000]) {
    const label = `a sequence of ${calls.toLocaleString("en")} calls`;
    const work = async () => {
      const startedAt = performance.now();
      const steps = sequence();
      const chains = initial.map(([name, value]) => steps.variable(name, value));
      for (const n of range(calls)) steps.call(echo, inout(chains[n % chains.length] as Variable<number>));
      const run = await steps.submit();
      figures[`${label} is stored, ms`] = performance.now() - startedAt;
      return { ...(await run.result()) };
    };
    figures[`${label} is done, ms`] = await timeMs(work, Object.fromEntries(initial));
  }
  return figures;
};
