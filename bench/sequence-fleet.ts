// The bytes that each mapper moves between nodes, and the time of long sequences from end to end.
// Needs an otherwise idle fleet of two or more workers, with examples/workflow-replay/index.ts deployed.
//   node dist/bench/sequence-fleet.js
import { setTimeout as sleep } from "node:timers/promises";
import { MAPPERS } from "../core/sequences/sequence.js";
import { inout, input, type Mapper, nodes, output, remote, sequence, type Variable } from "../sdk/index.js";

const MiB = 2 ** 20;
const step = remote("replayTask");

/** Nodes report with their heartbeat, once a second. */
async function fetchedBytes(): Promise<number> {
  await sleep(1500);
  return (await nodes()).reduce((sum, node) => sum + (node.fetchedBytes ?? 0), 0);
}

/** A merge tree on 32 leaves, in which every value is 2 MiB. No size or duration is declared. */
function mergeTree(mapper: Mapper) {
  const steps = sequence({ mapper });
  let count = 0;
  const merge = (depth: number): Variable => {
    const inputs = depth === 0 ? [] : [merge(depth - 1), merge(depth - 1)];
    const result = steps.variable(`v${count++}`);
    steps.call(step, 20, [2 * MiB], ...inputs.map(input), output(result));
    return result;
  };
  merge(5);
  return steps;
}

const moved = [];
let before = await fetchedBytes();
for (const mapper of MAPPERS) {
  await mergeTree(mapper).run({ keep: [] });
  const after = await fetchedBytes();
  moved.push({ mapper, "MiB moved": Math.round((after - before) / MiB) });
  before = after;
}
console.table(moved);

const timed = [];
for (const calls of [10_000, 100_000]) {
  const start = performance.now();
  const steps = sequence();
  const chains = Array.from({ length: 1000 }, (_, index) => steps.variable(`v${index}`, 0));
  for (let index = 0; index < calls; index++) steps.call(step, 0, [1], inout(chains[index % 1000] as Variable));
  const run = await steps.submit();
  const stored = performance.now();
  await run.result();
  timed.push({ calls, "stored, ms": Math.round(stored - start), "done, ms": Math.round(performance.now() - start) });
  await run.free();
}
console.table(timed);
