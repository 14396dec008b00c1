import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Redis } from "ioredis";
import { afterAll, beforeAll, expect, test } from "vitest";
import { redisStreamSink } from "../../sdk/dataflow/connectors/redis-streams.js";
import { startRedis } from "../../services/host/embedded-redis/start.js";
import { newStore, run } from "../unit/dataflow/in-process.js";

const dataDir = mkdtempSync(join(tmpdir(), "tf-"));
let server;
let redis;
let url;
beforeAll(async () => {
  server = await startRedis({ dataDir });
  url = server.url;
  redis = new Redis(url.slice("unix://".length));
});
afterAll(async () => {
  redis.disconnect();
  await server.stop();
  rmSync(dataDir, { recursive: true });
});

const add = (key, ...numbers) => Promise.all(numbers.map((n) => redis.xadd(key, "*", "n", n)));
const valuesIn = async (key) => (await redis.xrange(key, "-", "+")).map(([, [, value]]) => value);

test("a batch reads each stream to its end, page after page", async () => {
  await add("a", ...Array(4500).keys());
  const id = await redis.xadd("b", "*", "__proto__", "x");
  const entries = await run({}, (flow) => flow.redisStream({ url, key: ["a", "b", "empty"] }).collect());
  expect(entries.slice(0, -1).map(({ fields }) => Number(fields.n))).toEqual([...Array(4500).keys()]);
  expect(JSON.stringify(entries.at(-1))).toBe(`{"key":"b","id":"${id}","fields":{"__proto__":"x"}}`);
});

test("a stream wakes for new entries, and resumes after those that it has read", async () => {
  const store = newStore();
  const during = async (act) => {
    const stop = new AbortController();
    const build = (flow) =>
      flow
        .redisStream({ url, key: "in", after: "$" })
        .map(({ fields }) => fields.n * 2)
        .toRedisStream({ url, key: "out" });
    const running = run({ mode: "STREAMING" }, build, { store, adapt: (host) => ({ ...host, signal: stop.signal }) });
    await act();
    stop.abort("stopped");
    await expect(running).rejects.toBe("stopped");
  };
  await add("in", 100);
  await during(async () => {
    await expect.poll(() => store.checkpoint).not.toBeNull();
    await add("in", 1, 2);
    await expect.poll(() => valuesIn("out")).toEqual(["2", "4"]);
  });
  await add("in", 3);
  await during(() => expect.poll(() => valuesIn("out")).toEqual(["2", "4", "6"]));
});

test("an epoch that is written again adds only what is missing", async () => {
  const sink = redisStreamSink({ url, key: "once", fields: (letter) => ({ letter }) });
  const write = async (epoch, ...batches) => {
    const writer = await sink.open({ run: "r", vertex: "v", index: 0, epoch, signal: new AbortController().signal });
    for (const batch of batches) await writer.write(batch.split(""));
  };
  await write(1, "ab");
  await write(1, "a", "bc", "d");
  await write(2, "e");
  await write(1, "abcd");
  expect((await valuesIn("once")).join("")).toBe("abcde");
});

test("a wrong URL or key is refused before the run begins", async () => {
  await redis.set("text", "x");
  const read = (options) => run({}, (flow) => flow.redisStream(options).collect());
  await expect(read({ url, key: "text" })).rejects.toThrow(/^Vertex "read": Redis at .*WRONGTYPE/);
  await expect(read({ url: `unix://${dataDir}/none.sock`, key: "a" })).rejects.toThrow("ENOENT");
  await expect(read({ url: "localhost", key: "a" })).rejects.toThrow("url must be a redis://");
});
