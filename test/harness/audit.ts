// The store's invariants, checked from its raw contents by code that shares nothing with the scripts.
import { deepStrictEqual, ok } from "node:assert";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Redis } from "ioredis";
import { unpack } from "msgpackr";
import { Dialer } from "../../services/store/connection.js";
import { auditGroups } from "./audit-groups.js";
import { auditIndex } from "./audit-index.js";
import { until } from "./until.js";

const DONE = 8;
const DROPPED = 3;

function parseRow(key: string, data: Buffer) {
  let at = 0;
  const int = (bytes: number) => data.readUIntLE((at += bytes) - bytes, bytes);
  const text = () => data.toString("latin1", at, (at = data.indexOf(0, at) + 1) - 1);
  const [state, wait, keep, child, chapter, place] = [int(1), int(1), int(1), int(1), int(4), int(2)];
  const [head, profile, node] = [text(), text(), text()];
  const [token, attempts, missing, pins, inputs, refs, size] = [int(4), int(4), int(4), int(4), int(3), int(3), int(4)];
  const [times, watchers, waiters] = [[int(6), int(6), int(6), int(6)], text(), text()];
  const counted = (length = int(1)) => data.toString("utf8", at, (at += length));
  const [spec, value] = [counted(), counted()];
  const extra = at < data.length ? unpack(data.subarray(at)) : {};
  return {
    key,
    state,
    wait,
    keep,
    child,
    chapter,
    place,
    head,
    profile,
    node,
    token,
    attempts,
    missing,
    pins,
    inputs,
    refs,
    size,
    times,
    watchers,
    waiters,
    spec,
    value,
    extra,
  };
}

export async function readRows(redis: Redis, namespace = "default") {
  const rows = await redis.hgetallBuffer(`tf:{${namespace}}:rows`);
  return new Map(Object.entries(rows).map(([key, data]) => [key, parseRow(key, data)]));
}

/** Waits until every namespace is consistent: the store is live, so a reading may be torn or have chores pending. */
export async function auditStore(redisUrl: string, blobs: string, hasWorkers: boolean): Promise<void> {
  const dialer = new Dialer(redisUrl);
  const home = await dialer.connect("_fleet");
  for (const namespace of await home.smembers("tf:{_fleet}:namespaces").finally(() => home.disconnect())) {
    const redis = await dialer.connect(namespace);
    await until(`namespace ${namespace} is consistent`, () =>
      audit(redis, namespace, blobs, hasWorkers).then(() => true),
    ).finally(() => redis.disconnect());
  }
}

async function audit(redis: Redis, namespace: string, blobs: string, hasWorkers: boolean): Promise<void> {
  const prefix = `tf:{${namespace}}:`;
  const hash = (name: string) => redis.hgetall(prefix + name);
  const rows = await readRows(redis, namespace);
  const [needs, holds, values, cache] = [
    await hash("needs"),
    await hash("holds"),
    await hash("values"),
    await hash("cache"),
  ];
  const tasks = [...rows.values()].filter((row) => row.head !== "");

  const counts: Record<string, number> = {};
  for (const { profile, state } of tasks) counts[`${profile}:${state}`] = (counts[`${profile}:${state}`] ?? 0) + 1;
  deepStrictEqual(
    Object.fromEntries(Object.entries(await hash("counts")).map(([k, n]) => [k, Number(n)])),
    counts,
    "the counts are wrong",
  );
  deepStrictEqual(
    new Set(await redis.hkeys(`${prefix}specs`)),
    new Set(tasks.filter((row) => !row.spec).map((row) => row.key)),
    "specs and rows differ",
  );

  const pins = new Map<string, number>();
  const pin = (key: string) => pins.set(key, (pins.get(key) ?? 0) + 1);
  const stateHolds = tasks.map((row): string => row.extra.stateHolds ?? "");
  const pinned = Object.entries(needs).map(([key, ids]) => ids.slice(0, 40 * rows.get(key)!.refs));
  for (const ids of [...pinned, ...Object.values(holds), ...stateHolds]) {
    for (const id of ids.match(/.{40}/g) ?? []) pin(rows.has(id) ? id : id.slice(8));
  }
  for (const { state, extra } of tasks) if (extra.actor && state < DONE) pin(extra.actor);
  for (const list of await redis.keys(`${prefix}items:*`)) for (const id of await redis.lrange(list, 0, -1)) pin(id);
  for (const list of await redis.keys(`${prefix}logs:*`)) ok(rows.has(list.slice(-32)), `${list} has no row`);
  for (const timer of await redis.zrange(`${prefix}timers`, "0", "-1"))
    if (timer.startsWith("uncache:")) pin(timer.slice(8));
  for (const stream of Object.values(await redis.hgetallBuffer(`${prefix}streams`)).map((data) => unpack(data)))
    if (stream.checkpoint) pin(stream.checkpoint);
  for (const key of pins.keys()) ok(rows.has(key) && rows.get(key)!.keep !== DROPPED, `pinned row ${key} is gone`);
  for (const row of rows.values()) {
    const expected = (pins.get(row.key) ?? 0) + row.child;
    ok(row.pins === expected, `row ${row.key} has ${row.pins} pins, not ${expected}`);
    ok(row.state < DONE || row.pins > 0 || row.keep === 0 || row.keep === DROPPED, `row ${row.key} was never dropped`);
    ok(row.state !== DONE || row.keep === DROPPED || row.value || row.key in values, `row ${row.key} has no value`);
  }
  for (const field of Object.keys(values)) ok(rows.has(field.split(/[:!]/)[0]!), `value ${field} has no row`);
  for (const key of Object.keys(needs)) {
    const { state, keep, refs } = rows.get(key)!;
    ok(state !== DONE && (keep !== DROPPED || refs === 0), `ended row ${key} still has needs`);
    ok(state > DONE || refs * 40 === needs[key]!.length, `row ${key} has not pinned all that it needs`);
  }
  await auditIndex(redis, prefix, tasks);
  for (const key of [...Object.values(cache), ...Object.values(await hash("keys"))])
    ok(rows.has(key), `an index names the lost row ${key}`);

  const versions = await redis.zrange(`${prefix}version-history`, "0", "-1");
  deepStrictEqual(new Set(await redis.hkeys(`${prefix}deployments`)), new Set(versions), "versions and history differ");
  const users = await redis.hgetallBuffer(`${prefix}version-profiles`);
  const profiles = Object.values(await hash("profiles")).map((text) => JSON.parse(text).version);
  for (const version of new Set([...profiles, ...Object.keys(users)])) {
    ok(version === "" || versions.includes(version), `version ${version} is gone, and still needed`);
    const count = profiles.filter((other) => other === version).length;
    ok(unpack(users[version]!) === count, `version ${version} is not counted as having ${count} profiles`);
  }

  const throttles = Object.values(await redis.hgetallBuffer(`${prefix}throttles`)).map((data) => unpack(data));
  const isCharged = tasks.some((row) => row.extra.counted || row.extra.metered);
  ok(isCharged || throttles.every((throttle) => throttle.used === 0), "a limit is in use by no task");

  const states = await hash("actor-states");
  const lives = tasks.filter((row) => row.extra.life && row.state < DONE);
  deepStrictEqual(
    new Set(await redis.smembers(`${prefix}actors`)),
    new Set(lives.map((row) => row.key)),
    "the set of actors is wrong",
  );
  for (const key of [...Object.keys(states), ...Object.values(await hash("actor-names"))]) {
    ok(rows.get(key)!.state < DONE, `dead actor ${key} still has a name or a state`);
  }
  for (const { key, extra } of lives) {
    const running = tasks.filter((row) => row.extra.actor === key && row.state === 4).length;
    ok((extra.inFlight ?? 0) === running, `actor ${key} counts ${extra.inFlight} calls in flight, not ${running}`);
  }

  const named = [...Object.values(values), ...Object.values(states)].flatMap((text) =>
    text[0] === "b" ? [text.slice(1, 33)] : [],
  );
  const bundles = Object.values(await hash("deployments")).flatMap(
    (manifest) => manifest.match(/\b[0-9a-f]{32}\b/g) ?? [],
  );
  const known = new Set([...named, ...bundles, ...(await redis.zrange(`${prefix}unowned-blobs`, "0", "-1"))]);
  for (const key of await redis.hkeys(`${prefix}holders`))
    ok(named.includes(key), `lost blob ${key} still has holders`);
  const folder = join(blobs, namespace);
  for (const file of existsSync(folder) ? readdirSync(folder) : []) {
    ok(known.has(file.match(/[0-9a-f]{32}/)?.[0] ?? ""), `blob ${file} has leaked`);
  }

  await auditGroups(redis, prefix);

  if (tasks.some((row) => row.state < DONE) || !hasWorkers) return;
  // A parked lane keeps its cancelled tasks until its throttle opens.
  const parked = await Promise.all((await redis.keys(`${prefix}parked:*`)).map((key) => redis.zrange(key, "0", "-1")));
  const keys = (await redis.keys(`${prefix}*`))
    .map((key) => key.slice(prefix.length))
    .filter((key) => !parked.flat().includes(key.slice("lane:".length)));
  const leftovers = keys.filter((key) =>
    /^(lanes?:|claims:|waiters:|children:|mailbox:|members:|unrouted|group-backlogs|held:|staged:|chores|outbox|\w+-queues)/.test(
      key,
    ),
  );
  deepStrictEqual(leftovers, [], `with no task unfinished, these are left: ${leftovers.join(", ")}`);
}
