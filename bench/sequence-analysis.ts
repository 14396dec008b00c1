// How analysis, mapping and compilation grow with the number of calls. Needs no fleet.
//   node --expose-gc dist/bench/sequence-analysis.js

import { analyse } from "../core/sequences/analysis.js";
import { compile } from "../core/sequences/compile.js";
import { mapCalls } from "../core/sequences/mappers.js";
import { durationRanks } from "../core/sequences/ranks.js";
import type { Call, Sequence } from "../core/sequences/sequence.js";
import { median } from "./measure.js";

const WIDTH = 1000;
const fleet = {
  nodes: Array.from({ length: 8 }, (_, index) => ({ id: `node-${index}`, slots: 4 })),
  measured: new Map(),
  sizeOf: () => undefined,
};

/** A stencil on two rows of variables that are overwritten in turn, which gives RAW, WAR and WAW edges. */
function stencil(count: number): Sequence<number> {
  const cell = (row: number, column: number) => `v${row % 2}.${column % WIDTH}`;
  const calls = Array.from({ length: count }, (_, index): Call<number> => {
    const row = Math.floor(index / WIDTH);
    return {
      function: "step",
      durationMs: 1 + ((index * 7919) % 100),
      args: [
        { mode: "IN", variable: cell(row, index) },
        { mode: "IN", variable: cell(row, index + 1) },
        { mode: "OUT", variable: cell(row + 1, index) },
      ],
    };
  });
  const variables = Array.from({ length: WIDTH }, (_, i) => ({
    name: cell(0, i),
    initial: { value: i },
    scalar: "int",
  }));
  return { variables, calls };
}

function medianMs(work: () => unknown): number {
  const times = Array.from({ length: 3 }, () => {
    globalThis.gc?.();
    const start = performance.now();
    work();
    return performance.now() - start;
  });
  return Math.round(median(times));
}

analyse(stencil(50_000)); // warms the compiler up
const rows = [10_000, 100_000, 1_000_000].map((calls) => {
  const sequence = stencil(calls);
  const analysis = analyse(sequence);
  return {
    calls,
    "analyse, ms": medianMs(() => analyse(sequence)),
    conservative: medianMs(() => analyse({ ...sequence, conservative: true })),
    "compile with barrier": medianMs(() =>
      compile(analysis, { nodes: [], ranks: durationRanks(analysis, fleet), barrier: true }),
    ),
    OPT_COMM: medianMs(() => mapCalls(analysis, "OPT_COMM", fleet)),
    OPT_COMP: medianMs(() => mapCalls(analysis, "OPT_COMP", fleet)),
  };
});
console.table(rows);
