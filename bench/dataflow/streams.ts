import { deepStrictEqual, ok } from "node:assert";
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import { startRedis } from "../../services/host/embedded-redis/start.js";
import { median } from "../measure.js";
import { range } from "../workloads.js";
import { countFromRedis, countGenerated, relay, viewAt, WINDOW_MS } from "./graphs.js";
import type { Setting } from "./setting.js";

function partsIn(folder: string): string[][] {
  const names = readdirSync(folder).filter((name) => name.startsWith("part-"));
  return names.map((name) => [name, readFileSync(join(folder, name), "utf8")]);
}

/** Checks the fired windows against a plain count: all of them, or those that end by `upTo`. */
function checkCounts(folder: string, events: number, upTo = Infinity): void {
  const expected = new Map<string, number>();
  for (let n = 0; n < events; n++) {
    const { page, time } = viewAt(n);
    const end = Math.ceil(time / WINDOW_MS) * WINDOW_MS;
    if (end <= upTo) expected.set(`${end} ${page}`, (expected.get(`${end} ${page}`) ?? 0) + 1);
  }
  const fired = partsIn(folder)
    .flatMap(([, text = ""]) => text.trim().split("\n"))
    .map((line) => JSON.parse(line) as { end: number; key: string; value: number })
    .filter(({ end }) => end <= upTo);
  deepStrictEqual(fired.length, expected.size);
  deepStrictEqual(new Map(fired.map(({ end, key, value }) => [`${end} ${key}`, value])), expected);
}

async function until(check: () => Promise<boolean>): Promise<void> {
  while (!(await check())) await sleep(10);
}

function rate(events: number, startedAt: number): string {
  return `${Math.round((events * 1000) / (performance.now() - startedAt)).toLocaleString("en")} events a second`;
}

export async function recovery({ fleet, scale }: Setting): Promise<string> {
  const events = 5_000_000 * scale;
  const [calm, disturbed] = [join(fleet.folder, "calm"), join(fleet.folder, "disturbed")];
  const startedAt = performance.now();
  await countGenerated.run(events, calm);
  const undisturbed = rate(events, startedAt);
  checkCounts(calm, events);

  const running = countGenerated.remote(events, disturbed);
  const progress = async () => (await countGenerated.status(events, disturbed))?.progress ?? {};
  const kills: string[] = [];
  for (const [nth, part] of (["worker", "redis", "worker", "gateway"] as const).entries()) {
    await until(async () => ((await progress()).read ?? 0) >= (events * (nth + 1)) / 6);
    const { ended, read } = await progress();
    ok(!ended, `The stream ended before the ${part} could be killed. Use a larger scale.`);
    await fleet.killAndRestart(part);
    kills.push(`${part} at ${read}`);
  }
  await running.get();
  deepStrictEqual(partsIn(disturbed), partsIn(calm));
  return `${events} generated events at ${undisturbed}; the same files after killing the ${kills.join(", ")}`;
}

/** The user's Redis: not the fleet's, and with no disk. */
async function withOwnRedis(
  setting: Setting,
  use: (url: string, open: () => Redis) => Promise<string>,
): Promise<string> {
  const dataDir = join(setting.fleet.folder, "own");
  mkdirSync(dataDir);
  const server = await startRedis({ dataDir, extraArgs: ["--appendonly", "no"] });
  const clients: Redis[] = [];
  const open = () => clients[clients.push(new Redis(server.url.slice("unix://".length), { protocol: 2 })) - 1] as Redis;
  try {
    return await use(server.url, open);
  } finally {
    for (const client of clients) client.disconnect();
    await server.stop();
  }
}

export const throughput = (setting: Setting) =>
  withOwnRedis(setting, async (url, open) => {
    const events = 2_000_000 * setting.scale;
    const keys = ["even", "odd"];
    const redis = open();
    for (let from = 0; from < events; from += 10_000) {
      const adds = range(Math.min(10_000, events - from), from).map((n) => {
        const { page, time } = viewAt(n);
        return ["xadd", keys[n % 2], "*", "page", page, "time", time];
      });
      await redis.pipeline(adds).exec();
    }
    const args = [url, keys, join(setting.fleet.folder, "out")] as [string, string[], string];
    const startedAt = performance.now();
    const running = countFromRedis.remote(...args);
    await until(async () => (await countFromRedis.status(...args))?.progress?.read === events);
    const lastEnd = Math.floor(events / 100 / WINDOW_MS - 1) * WINDOW_MS;
    const hasLast = ([, text = ""]: string[]) => text.includes(`"end":${lastEnd},`);
    await until(async () => partsIn(args[2]).filter(hasLast).length === 2);
    const figure = rate(events, startedAt);
    await running.cancel();
    checkCounts(args[2], events, lastEnd);
    return `a windowed count drains a backlog of ${events} from two Redis streams at ${figure}`;
  });

const EVENTS_A_SECOND = 20;

export const latency = (setting: Setting) =>
  withOwnRedis(setting, async (url, open) => {
    const [writer, reader] = [open(), open()];
    const events = Math.ceil(200 * setting.scale);
    const running = relay.remote(url);
    const send = () => writer.xadd("in", "*", "sent", performance.now());
    const delaysMs: number[] = [];
    let last = "0";
    const receive = async (count: number) => {
      while (delaysMs.length < count) {
        const entries = (await reader.xread("BLOCK", 0, "STREAMS", "out", last))?.[0]?.[1] ?? [];
        for (const [, [, sent]] of entries) delaysMs.push(performance.now() - Number(sent));
        last = entries.at(-1)?.[0] ?? last;
      }
    };
    await Promise.all([send(), receive(1)]);
    const received = receive(events + 1);
    for (const _ of range(events)) await sleep(1000 / EVENTS_A_SECOND).then(send);
    await received;
    await running.cancel();
    const sorted = delaysMs.slice(1).sort((a, b) => a - b);
    const slow = Number(sorted[Math.floor(sorted.length * 0.99)]);
    const figures = `median ${median(sorted).toFixed(0)} ms, 99th percentile ${slow.toFixed(0)} ms`;
    return `from Redis through a shuffle to Redis, at ${EVENTS_A_SECOND} events a second: ${figures}`;
  });
