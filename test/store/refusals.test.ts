import { afterEach, describe, expect, test } from "vitest";
import { createLog } from "../../services/host/log.js";
import { FORMAT_VERSION, Store } from "../../services/store/store.js";
import { sharedFleet } from "../harness/fleet.js";

const fleet = sharedFleet({ gateways: 0, workers: [] });
const opened: Store[] = [];

async function open(allowVolatileRedis = false): Promise<Store> {
  const log = createLog("test", "silent");
  opened.push(await Store.open({ redisUrl: fleet.redis.url, blobs: fleet.blobs, allowVolatileRedis, log }));
  return opened.at(-1)!;
}

afterEach(async () => {
  for (const store of opened.splice(0)) store.close();
  await fleet.store.config("SET", "maxmemory-policy", "noeviction", "appendonly", "yes", "appendfsync", "always");
});

const refusal = (reason, message) => ({ reason, message: expect.stringMatching(message) });

test("a Redis that may evict is refused, whatever the flags", async () => {
  await fleet.store.config("SET", "maxmemory-policy", "allkeys-lru");
  await expect(open(true)).rejects.toMatchObject(refusal("BAD_CONFIGURATION", /allkeys-lru.*noeviction/));
  const gateway = fleet.spawn("gateway", ["--port", "0"]);
  expect(await gateway.exited).not.toBe(0);
  expect(gateway.stderr).toMatch(/noeviction/);
});

test.each([
  ["appendfsync", "everysec"],
  ["appendonly", "no"],
])("a Redis with %s %s needs an explicit flag", async (name, value) => {
  await fleet.store.config("SET", name, value);
  await expect(open()).rejects.toMatchObject(refusal("BAD_CONFIGURATION", /--allow-volatile-redis/));
  expect((await open(true)).isReady).toBe(true);
});

test("a namespace in a newer format is refused, and left as it is", async () => {
  await fleet.store.set("tf:{future}:format", FORMAT_VERSION + 1);
  await expect((await open()).namespace("future")).rejects.toMatchObject(refusal("NEWER_FORMAT", /Upgrade/));
  const worker = fleet.spawn("worker", ["--namespace", "future"]);
  expect(await worker.exited).not.toBe(0);
  expect(worker.stderr).toMatch(/Upgrade/);
  expect(await fleet.store.keys("tf:{future}:*")).toEqual(["tf:{future}:format"]);
});

describe("staging", () => {
  const part = { tasks: [], puts: [], profiles: {}, atomic: true };

  test("a large batch whose staged parts have expired cannot be sealed", async () => {
    const store = await (await open()).namespace("default");
    await store.run("stage", { batch: "late", position: 0, part });
    await fleet.store.del(store.key("staged:late"));
    expect(await store.run("stage", { batch: "late", parts: 1, profiles: {} })).toBe("expired");
  });

  test("a large batch can be sealed again after it is recorded", async () => {
    const store = await (await open()).namespace("default");
    await store.run("stage", { batch: "twice", position: 0, part });
    expect(await store.run("stage", { batch: "twice", parts: 1, profiles: {} })).toBe("ok");
    expect(await fleet.store.exists(store.key("staged:twice"))).toBe(0);
    expect(await store.run("stage", { batch: "twice", parts: 1, profiles: {} })).toBe("ok");
  });
});
