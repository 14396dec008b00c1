import { ok } from "node:assert";
import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { flush, get, pause, type Ref, resume } from "taskfleet";
import { type BenchFleet, memoryOf } from "../fleet.js";
import { range } from "../workloads.js";
import { type Figures, independentRate, MB, type Probe, timeMs } from "./probe.js";
import { redisUsage } from "./redis-usage.js";
import { Durable, echo } from "./tasks.js";

const MILLION = 1_000_000;

const redisBytes = async (fleet: BenchFleet) => (await redisUsage(fleet)).bytes;

/** Queues the tasks while their function is paused, and times the whole: submitting, running and reading. */
async function queuedRate(size: number): Promise<number> {
  const work = async () => {
    await pause(echo);
    const refs: Ref<number>[] = [];
    for (const n of range(size)) if (refs.push(echo.remote(n)) % 20_000 === 0) await flush();
    await resume(echo);
    let right = 0;
    for (let from = 0; from < size; from += 20_000) {
      right += (await get(refs.slice(from, from + 20_000))).filter((value, at) => value === from + at).length;
    }
    return right;
  };
  return (size * 1000) / (await timeMs(work, size));
}

export const million: Probe = async (start) => {
  const fleet = await start();
  for (const _ of range(2)) await queuedRate(20_000);
  const [small, before] = [await queuedRate(20_000), await redisBytes(fleet)];
  const large = await queuedRate(MILLION);
  return {
    "20,000 queued and then run, tasks/s": small,
    "a million queued and then run, tasks/s": large,
    "Redis for a finished no-op task, bytes": ((await redisBytes(fleet)) - before) / MILLION,
  };
};

export const map: Probe = async (start) => {
  const { address } = await start();
  const client = [fileURLToPath(new URL("./map-client.js", import.meta.url)), String(MILLION)];
  const reference = await independentRate();
  const startedAt = performance.now();
  const { stdout } = await promisify(execFile)(process.execPath, client, { env: { TASKFLEET_ADDRESS: address } });
  const rate = (MILLION * 1000) / (performance.now() - startedAt);
  const { right, peakBytes } = JSON.parse(stdout) as { right: number; peakBytes: number };
  ok(right === MILLION);
  return {
    "map of a million items, items/s": rate,
    "the client's peak memory, MB": peakBytes / MB,
    "20,000 independent tasks on the same fleet, tasks/s": reference,
  };
};

function memoryFigures(fleet: BenchFleet, when: string): Figures {
  return Object.fromEntries(
    Object.entries(fleet.pids()).map(([kind, pids]) => [`${kind} ${when}, MB`, memoryOf(pids, "VmRSS") / MB]),
  );
}

export const idle: Probe = async (start) => {
  const fleet = await start();
  await echo.run(1);
  await sleep(25_000);
  return memoryFigures(fleet, "idle");
};

/** About 2,000 tasks a second for ten minutes, with a retention short enough for Redis to level off. */
export const soak: Probe = async (start) => {
  const fleet = await start({ gatewayFlags: ["--retention", "1m"] });
  const startedAt = performance.now();
  const figures: Figures = {};
  for (const minute of [2, 6, 10]) {
    while (performance.now() - startedAt < minute * 60_000) {
      await Promise.all([timeMs(() => get(range(1000).map((n) => echo.remote(n))), range(1000)), sleep(500)]);
    }
    Object.assign(figures, memoryFigures(fleet, `after ${minute} minutes`));
  }
  return figures;
};

export const idleActors: Probe = async (start) => {
  const fleet = await start({ workers: [["--cpus", "2", "--actor-idle", "3s"]] });
  const all = range(10_000);
  const actors = await Promise.all(all.map((n) => Durable.create(n)));
  const bumpAll = () => get(actors.map((one) => one.bump.remote()));
  await timeMs(
    bumpAll,
    all.map((n) => n + 1),
  );
  await sleep(6000);
  const processes = fleet.pids().executor.length;
  return {
    "processes for 10,000 idle durable actors": processes,
    "waking them all with a call each, ms": await timeMs(
      bumpAll,
      all.map((n) => n + 2),
    ),
  };
};
