// Inputs that the main benchmark does not have.
import { randomBytes, randomInt } from "node:crypto";
import { connect, get, type Ref } from "taskfleet";
import { range, sum } from "../workloads.js";
import { type Figures, type Probe, perSecond, timeMs, typicalMs } from "./probe.js";
import { count, echo, lengthOf, nap, spin, total, variants } from "./tasks.js";

export const sizes: Probe = async (start) => {
  await start();
  const figures: Figures = {};
  for (const [label, size, tasks] of [
    ["1 KB", 1000, 10_000],
    ["100 KB", 100_000, 500],
    ["10 MB", 10_000_000, 10],
  ] as const) {
    // Each differs, since equal large arguments are stored once.
    const fresh = (bytes: Buffer) => bytes.fill(randomBytes(8), 0, 8);
    const bytes = randomBytes(size);
    const work = () => get(range(tasks).map(() => lengthOf.remote(fresh(bytes))));
    figures[`arguments of ${label}, tasks/s`] = await perSecond(
      tasks,
      work,
      range(tasks).map(() => size),
    );
  }
  return figures;
};

export const shapes: Probe = async (start) => {
  const { address } = await start();
  const all = range(20_000);
  const mixed = range(4000).map((n) => (n % 200 === 0 ? 100 : n % 10 === 0 ? 2 : 0));
  const parents = range(10_000).map((n) =>
    n < 100 ? [] : range(randomInt(1, 4)).map(() => randomInt(Math.max(0, n - 1000), n)),
  );
  const graph = <T>(node: (inputs: (T | number)[]) => T) => {
    const made: T[] = [];
    for (const [n, from] of parents.entries()) made.push(node([n, ...from.map((parent) => made[parent] as T)]));
    return made;
  };
  const clients = () =>
    Promise.all(
      range(20).map(() => {
        const connection = connect({ address });
        return get(range(1000).map((n) => echo.remote(n))).finally(() => connection.close());
      }),
    );
  return {
    "mixed durations, % of the CPUs used":
      (100 * sum(mixed)) / 2 / (await typicalMs(() => get(mixed.map((ms) => spin.remote(ms))), mixed)),
    "50 functions at once, tasks/s": await perSecond(
      20_000,
      () => get(all.map((n) => variants[n % 50]?.remote(n) as Ref<number>)),
      all.map((n) => n + (n % 50)),
    ),
    "a random graph of 10,000, tasks/s": await perSecond(
      10_000,
      () => get(graph<Ref<number>>(total.remote)),
      graph(total.local),
    ),
    "10,000 arguments to one task, ms": await manyArguments(),
    "3,000 returns from one task, ms": await typicalMs(() => count.options({ returns: 3000 }).run(3000), range(3000)),
    "2,000 tasks that await 100 ms at cpu 0.01, ms": await typicalMs(
      () => get(range(2000).map(() => nap.options({ resources: { cpu: 0.01 } }).remote(100))),
      range(2000).map(() => 100),
    ),
    "20 clients at once, tasks/s": await perSecond(
      20_000,
      clients,
      range(20).map(() => range(1000)),
    ),
  };
};

async function manyArguments(): Promise<number> {
  const refs = range(10_000).map((n) => echo.remote(n));
  await get(refs);
  return typicalMs(() => total.run(refs), total.local(range(10_000)));
}

export const loneCall: Probe = async (start) => {
  await start();
  await get([spin.remote(1), echo.remote(1)]);
  const backlog = get(range(20_000).map(() => spin.remote(1)));
  await echo.run(0);
  const times: number[] = [];
  for (const n of range(200)) times.push(await timeMs(() => echo.run(n), n));
  await backlog;
  times.sort((a, b) => a - b);
  return {
    "a lone call while 1 ms tasks fill the CPUs, median, ms": times[100] as number,
    "the same, 99th percentile, ms": times[198] as number,
  };
};
