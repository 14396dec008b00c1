// What `taskfleet doctor` checks.

import { messageOf } from "../../../core/errors.js";
import { formatDuration, formatSize } from "../../../core/units.js";
import type { DiagnoseResponse, Finding } from "../../../proto/gen/index.js";
import { VERSION } from "../../host/version.js";
import { redisNow } from "../../store/clock.js";
import { readInfo } from "../../store/connection.js";
import { PRESSURE } from "../../store/memory.js";
import type { NamespaceStore } from "../../store/namespace-store.js";
import { currentVersion, type LiveNode, liveNodes } from "../../store/queries.js";
import { checkSettings } from "../../store/settings.js";

type Result = [verdict: "OK" | "WARNING" | "PROBLEM", message: string];

/** Heartbeats take time to arrive, so less than this cannot be told from none. */
const SKEW_MS = 2000;
const SLOW_REDIS_MS = 20;

export async function diagnose(store: NamespaceStore): Promise<DiagnoseResponse> {
  const nodes = await liveNodes(store);
  const checks: Record<string, () => Result | Promise<Result>> = {
    "redis-settings": () => settings(store),
    "redis-memory": () => memory(store),
    "redis-latency": () => latency(store),
    "blob-store": () => store.store.blobs.check().then(() => ["OK", "The gateway can write and read it."]),
    deployment: () => deployment(store),
    workers: () => workers(nodes),
    versions: () => versions(nodes),
    clocks: () => clocks(store, nodes),
  };
  const findings: Finding[] = [];
  for (const [check, run] of Object.entries(checks)) {
    const [verdict, message] = await (async () => run())().catch((error): Result => ["PROBLEM", messageOf(error)]);
    findings.push({ check, verdict, message });
  }
  return { findings, version: VERSION, nowMs: await redisNow(store) };
}

async function settings({ redis }: NamespaceStore): Promise<Result> {
  await checkSettings(redis, true);
  const info = await readInfo(redis, "default");
  if (info.aof_last_write_status === "err") return ["PROBLEM", "Redis cannot write its log. Its disk may be full."];
  return checkSettings(redis, false).then(
    () => ["OK", `Redis ${info.redis_version} evicts nothing, and writes to disk before it answers.`],
    (error) => ["WARNING", messageOf(error)],
  );
}

async function memory({ shard: { memory: gauge } }: NamespaceStore): Promise<Result> {
  await gauge.refresh();
  const share = gauge.usedBytes / gauge.ceilingBytes;
  const use = `${formatSize(gauge.usedBytes)} of ${formatSize(gauge.ceilingBytes)} (${Math.round(share * 100)}%) is in use`;
  const remedy = "Raise maxmemory, shorten --retention, or free results.";
  if (share >= PRESSURE.refuseClients) return ["PROBLEM", `${use}, so new work is refused. ${remedy}`];
  const limit = `new work is refused at ${PRESSURE.refuseClients * 100}%.`;
  return share >= PRESSURE.spillResults ? ["WARNING", `${use}, and ${limit} ${remedy}`] : ["OK", `${use}; ${limit}`];
}

async function latency({ redis }: NamespaceStore): Promise<Result> {
  let bestMs = Number.POSITIVE_INFINITY;
  for (let round = 0; round < 5; round++) {
    const start = performance.now();
    await redis.ping();
    bestMs = Math.min(bestMs, performance.now() - start);
  }
  const took = `A round trip from the gateway takes ${bestMs.toFixed(1)} ms.`;
  return bestMs < SLOW_REDIS_MS ? ["OK", took] : ["WARNING", `${took} Redis is far away or overloaded.`];
}

async function deployment(store: NamespaceStore): Promise<Result> {
  const version = await currentVersion(store);
  return version ? ["OK", `${version} is current.`] : ["WARNING", "Nothing is deployed. Run `taskfleet deploy ENTRY`."];
}

function workers(nodes: readonly LiveNode[]): Result {
  const working = nodes.filter((node) => !node.draining).length;
  if (working === 0) return ["WARNING", "No worker takes work in this namespace. Start one with `taskfleet worker`."];
  return ["OK", `${working} of ${nodes.length} nodes take work.`];
}

function versions(nodes: readonly LiveNode[]): Result {
  const others = nodes.filter((node) => node.version !== VERSION).map((node) => `node ${node.id} has ${node.version}`);
  if (others.length === 0) return ["OK", `The gateway and every node have taskfleet ${VERSION}.`];
  return ["WARNING", `The gateway has taskfleet ${VERSION}, but ${others.slice(0, 5).join(", ")}. Finish the upgrade.`];
}

async function clocks(store: NamespaceStore, nodes: readonly LiveNode[]): Promise<Result> {
  const now = await redisNow(store);
  const ahead: [who: string, ms: number][] = [["the gateway", Date.now() - now]];
  for (const { id, clockAheadMs = 0 } of nodes) ahead.push([`node ${id}`, clockAheadMs]);
  const wrong = ahead
    .filter(([, ms]) => Math.abs(ms) > SKEW_MS)
    .map(([who, ms]) => `${who} is ${formatDuration(Math.abs(ms))} ${ms > 0 ? "ahead" : "behind"}`);
  if (wrong.length === 0) return ["OK", `The gateway and every node are within ${formatDuration(SKEW_MS)} of Redis.`];
  return ["WARNING", `By Redis's clock, ${wrong.slice(0, 5).join(", ")}. Logs and traces will mislead: set up NTP.`];
}
