// What tasks and nodes cost Redis. These figures are CPU time and bytes, so they bear a busy machine.
import { deepStrictEqual } from "node:assert";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { flush, get } from "taskfleet";
import type { BenchFleet } from "../fleet.js";
import { median } from "../measure.js";
import { range } from "../workloads.js";
import type { Figures, Probe } from "./probe.js";
import { redisUsage } from "./redis-usage.js";
import { StandIn } from "./stand-in.js";
import { echo, nap, spin } from "./tasks.js";

const DURATIONS_US = { echo: 10, spin: 1000, nap: 10 };
const IDLE_MS = 10_000;

const once = nap.options({ crashRetries: 0 });
const WORKLOADS: [name: string, size: number, submit: (n: number) => ReturnType<typeof echo.remote>][] = [
  ["a no-op task", 20_000, (n) => echo.remote(n)],
  ["a task of 1 ms", 10_000, (n) => spin.remote(n)],
  ["a task that shares no batch", 2000, (n) => once.remote(n)],
];

async function cost(fleet: BenchFleet, count: number, work: () => Promise<unknown>) {
  const before = await redisUsage(fleet);
  await work();
  const after = await redisUsage(fleet);
  return { cpuUs: (after.cpuUs - before.cpuUs) / count, bytes: (after.bytes - before.bytes) / count };
}

/** Redis's share of a core while nothing runs, and its CPU time for each task from submission to reading the result. */
export const nodes: Probe = async (start) => {
  const fleet = await start({ workers: [] });
  const standIns: StandIn[] = [];
  const figures: Figures = {};
  for (const count of [2, 200]) {
    while (standIns.length < count)
      standIns.push(await StandIn.join(fleet.redisUrl, join(fleet.folder, "blobs"), DURATIONS_US));
    await sleep(2000);
    const idle = await cost(fleet, IDLE_MS, () => sleep(IDLE_MS));
    figures[`${count} idle nodes, % of a core in Redis`] = idle.cpuUs / 10;
    for (const [name, size, submit] of WORKLOADS) {
      const work = async () => deepStrictEqual(await get(range(size).map(submit)), Array(size).fill(true));
      const rounds: number[] = [];
      for (const _ of range(3)) rounds.push((await cost(fleet, size, work)).cpuUs);
      figures[`${name} with ${count} nodes, µs in Redis`] = median(rounds);
    }
  }
  for (const [name] of WORKLOADS) {
    const [few, many] = [2, 200].map((count) => Number(figures[`${name} with ${count} nodes, µs in Redis`]));
    figures[`${name}, 200 nodes over 2`] = Number(many) / Number(few);
  }
  figures["nodes that ran tasks"] = standIns.filter((node) => node.tasks > 0).length;
  for (const node of standIns) node.stop();
  return figures;
};

/** With a real worker. */
export const sizing: Probe = async (start) => {
  const fleet = await start({ workers: [] });
  const figures: Figures = {};
  const note = (name: string, { cpuUs, bytes }: Awaited<ReturnType<typeof cost>>) =>
    Object.assign(figures, { [`${name}, µs in Redis`]: cpuUs, [`${name}, bytes in Redis`]: bytes });
  const check = async (size: number, results: Promise<unknown>) => deepStrictEqual(await results, range(size));

  let queued = [echo.remote(0)];
  await flush();
  const queue = () => {
    queued = range(50_000).map((n) => echo.remote(n));
    return flush();
  };
  note("a task that is queued", await cost(fleet, 50_000, queue));
  await fleet.addWorker(["--cpus", "2"]);
  await check(50_000, get(queued));

  note(
    "a finished no-op task",
    await cost(fleet, 50_000, () => check(50_000, get(range(50_000).map((n) => echo.remote(n))))),
  );
  const alone = echo.options({ crashRetries: 0 });
  note(
    "one that shares no batch",
    await cost(fleet, 2000, () => check(2000, get(range(2000).map((n) => alone.remote(n))))),
  );
  const oneByOne = async () => {
    for (const n of range(500)) deepStrictEqual(await echo.remote(n).get(), n);
  };
  note("a lone call", await cost(fleet, 500, oneByOne));
  const text = "x".repeat(1000) as unknown as number;
  const wordy = async () =>
    deepStrictEqual(await get(range(10_000).map(() => echo.remote(text))), Array(10_000).fill(text));
  note("one with 1,000 bytes in and out", await cost(fleet, 10_000, wordy));
  return figures;
};
