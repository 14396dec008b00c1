// Plain reads of what the scripts write.

import type { Resources } from "../../core/scheduling/resources.js";
import { slices } from "../../core/slices.js";
import type { Profile } from "../../core/tasks/profile.js";
import type { StateBit } from "../../core/tasks/states.js";
import type { StoredText } from "../../core/values/stored.js";
import { redisNow } from "./clock.js";
import { OFFER_MS } from "./lua-source.js";
import type { NamespaceStore } from "./namespace-store.js";
import type { NodeRecord } from "./node-protocol.js";
import { packer } from "./packing.js";
import type { StreamRecord } from "./scripts.js";

export interface LiveNode extends NodeRecord {
  id: string;
  joinedAt: number;
  /** How far its clock was ahead of Redis's, less the time that its last heartbeat took to arrive. */
  clockAheadMs?: number;
  total: Resources;
  free: Resources;
  /** By placement groups. */
  reserved: Resources;
  draining: boolean;
  /** It has missed heartbeats, and may be dead. */
  silent: boolean;
  /** How long it has had no task, actor or bundle, as of its last heartbeat. Absent if it had one. */
  idleMs?: number;
}

export interface Measure {
  us: number;
  bytes: number;
}

export async function readPacked<Value>(store: NamespaceStore, column: string): Promise<Map<string, Value>> {
  const fields = await store.redis.hgetallBuffer(store.key(column));
  return new Map(Object.entries(fields).map(([field, data]) => [field, packer.unpack(data) as Value]));
}

/** Ordered by ID. */
export async function liveNodes(store: NamespaceStore): Promise<LiveNode[]> {
  const [records, offers, now] = await Promise.all([
    readPacked<NodeRecord & { joinedAt: number; idle?: { since?: number } }>(store, "nodes"),
    readPacked<{ total: Resources; free: Resources; reserved?: Resources; draining?: boolean; at: number }>(
      store,
      "offers",
    ),
    redisNow(store),
  ]);
  const nodes = [...offers].flatMap(([id, { total, free, reserved = {}, draining = false, at }]) => {
    const stored = records.get(id);
    if (!stored) return [];
    const { idle: { since } = {}, ...record } = stored;
    const idleMs = since === undefined ? undefined : Math.max(0, now - since);
    return [{ ...record, id, total, free: { ...free }, reserved, draining, silent: now - at > OFFER_MS, idleMs }];
  });
  return nodes.sort((a, b) => (a.id < b.id ? -1 : 1));
}

/** By node: how many tasks are in its own queue. */
export async function queuedOnNodes(store: NamespaceStore): Promise<Map<string, number>> {
  const queues = await readPacked<{ node: string; ready: number }>(store, "node-queues");
  return new Map([...queues.values()].map(({ node, ready }) => [node, ready]));
}

/** By function name: the typical duration and result size that nodes have measured. */
export function measures(store: NamespaceStore): Promise<Map<string, Measure>> {
  return readPacked(store, "measures");
}

/** By name. */
export function savedStreams(store: NamespaceStore): Promise<Map<string, StreamRecord>> {
  return readPacked(store, "streams");
}

/** How many rows of the task table have each profile and state. */
export async function taskCounts(
  store: NamespaceStore,
): Promise<{ id: string; profile: Profile; state: StateBit; count: number }[]> {
  const [counts, profiles] = await Promise.all([
    store.redis.hgetall(store.key("counts")),
    store.redis.hgetall(store.key("profiles")),
  ]);
  return Object.entries(counts).flatMap(([field, count]) => {
    const [id = "", state] = field.split(":");
    const text = profiles[id];
    return text
      ? [{ id, profile: JSON.parse(text) as Profile, state: Number(state) as StateBit, count: Number(count) }]
      : [];
  });
}

export function currentVersion(store: NamespaceStore): Promise<string | null> {
  return store.redis.get(store.key("current-version"));
}

export interface DeploymentRecord {
  version: string;
  deployedAt: number;
  replaced?: string;
  functions: number;
}

/** The current one first, and then by how lately they were current. */
export async function deploymentRecords(store: NamespaceStore): Promise<DeploymentRecord[]> {
  const versions = await store.redis.zrevrange(store.key("version-history"), 0, -1);
  const records = await readPacked<DeploymentRecord>(store, "version-records");
  return versions.flatMap((version) => records.get(version) ?? []);
}

export function manifestOf(store: NamespaceStore, version: string): Promise<string | null> {
  return store.redis.hget(store.key("deployments"), version);
}

/** A task's return as it is stored, which may be the pointer to another object. Null for short JSON, which is in its row. */
export async function rawReturn(store: NamespaceStore, key: string, index: number): Promise<StoredText | null> {
  return (await store.redis.hget(store.key("values"), index === 0 ? key : `${key}:${index}`)) as StoredText | null;
}

/** The specs of those rows that are tasks. A spec can be large, so they are read a few at a time. */
export async function* storedSpecs(store: NamespaceStore, keys: string[]): AsyncGenerator<[key: string, spec: string]> {
  for (const some of slices(keys, 250)) {
    // The long ones would hold Redis for longer if they passed through a script.
    const [short, long] = await Promise.all([
      store.run("short-specs", { keys: some }),
      store.redis.hmget(store.key("specs"), ...some),
    ]);
    for (const [at, key] of some.entries()) {
      const spec = short[at] || long[at];
      if (spec) yield [key, spec];
    }
  }
}

export async function isStaged(store: NamespaceStore, batch: string): Promise<boolean> {
  return (await store.redis.exists(store.key(`staged:${batch}`))) === 1;
}
