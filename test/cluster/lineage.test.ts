import { randomUUID } from "node:crypto";
import { existsSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { byRef, flush, free, get, placementGroup, put, type Ref, wait } from "taskfleet";
import { expect, test } from "vitest";
import { packer } from "../../services/store/packing.js";
import { fetchFirstByte, firstByte, gatedLarge, held, large, linesOf, unsteady } from "../fixtures/faults.js";
import { ownFleet, sharedFleet } from "../harness/fleet.js";
import { blobOf, failureOf, untilLogged } from "../harness/outcomes.js";
import { until } from "../harness/until.js";

// One CPU, which a rebuild must get from those who wait for it, and no cache that could hide a loss.
const fleet = sharedFleet({ entry: "test/fixtures/faults.ts", workers: [["--cpus", "1", "--cache-size", "1"]] });
const file = () => fleet.path(randomUUID());
const filled = (fill) => Buffer.alloc(200_000, fill);

async function lose(...refs: Ref[]): Promise<void> {
  await wait(refs, { count: refs.length });
  for (const ref of refs) rmSync(await blobOf(fleet, ref));
}

test.each<[string, (path: string) => void]>([
  ["deleted", (path) => rmSync(path)],
  ["cut short", (path) => truncateSync(path, 1000)],
  ["changed", (path) => writeFileSync(path, filled(9))],
])("a result whose blob was %s is computed again", async (_, damage) => {
  const log = file();
  const result = large.remote(log, 1);
  await wait([result]);
  damage(await blobOf(fleet, result));
  expect((await result.get()).equals(filled(1))).toBe(true);
  expect(await firstByte.run(result)).toBe(1);
  expect(linesOf(log)).toEqual(["1", "1"]);
});

test("a lost result is rebuilt once, however many clients and tasks ask", async () => {
  const log = file();
  const result = large.remote(log, 2);
  await lose(result);
  const readers = Array.from({ length: 10 }, () => [
    firstByte.run(result),
    fetchFirstByte.run(byRef(result)),
    result.get().then((bytes) => bytes[0]),
  ]);
  expect(await Promise.all(readers.flat())).toEqual(Array(30).fill(2));
  expect(linesOf(log)).toEqual(["2", "2"]);
});

test("a chain of lost results is rebuilt in order on one CPU, from the last that is whole", async () => {
  const log = file();
  const chain = [large.remote(log, 1)];
  for (const fill of [2, 3, 4, 5]) chain.push(large.remote(log, fill, chain.at(-1)!));
  await lose(...chain.slice(1));
  expect(await firstByte.run(chain[4]!)).toBe(15);
  expect(linesOf(log).join("")).toBe("123452345");
});

test("a rebuild does not wait in a batch with the readers of its own result", async () => {
  const [log, gate] = [file(), file()];
  const result = large.remote(log, 3);
  await lose(result);
  // Measured as quick, both functions may share a batch however slow this machine is.
  const quick = packer.pack({ us: 1, bytes: 1, direct: true });
  await fleet.store.hset("tf:{default}:measures", "large", quick, "firstByte", quick);
  // While the one CPU is taken, the rebuild and the readers gather in the queue.
  const blocker = held.remote(`${log}.blocker`, gate);
  await untilLogged(`${log}.blocker`);
  const readers = Array.from({ length: 5 }, () => firstByte.remote(result));
  await flush();
  const rows = await fleet.store.hlen("tf:{default}:rows");
  const read = result.get();
  await until("the rebuild is queued", async () => (await fleet.store.hlen("tf:{default}:rows")) > rows);
  writeFileSync(gate, "");
  expect(await get([blocker, ...readers], { timeout: "30s" })).toEqual([0, 3, 3, 3, 3, 3]);
  expect((await read)[0]).toBe(3);
});

test("a result is rebuilt whose task had a rate limit, a key, the cache or a placement group", async () => {
  await using group = await placementGroup([{ cpu: 0.5 }]);
  const rateLimits = [{ limit: 100, per: "1s", unit: "tokens", perKey: true }];
  const resources = { cpu: 0.5 };
  const all = [{ rateLimits, weights: { tokens: 5 }, limitKey: "a" }, { key: "rebuilt" }, { cache: "1h" }, { group }];
  for (const options of all) {
    const result = large.options({ ...options, resources }).remote(file(), 8);
    await lose(result);
    expect((await result.get({ timeout: "20s" }))[0]).toBe(8);
  }
});

test("a result that is lost again, together with its rebuilt copy, is rebuilt again", async () => {
  const log = file();
  const result = large.remote(log, 77);
  await lose(result);
  await result.get();
  const checksum = (await fleet.store.hget("tf:{default}:values", result.id.slice(8)))!.slice(33);
  const copies = (await fleet.store.hvals("tf:{default}:values")).filter((text) => text.slice(33) === checksum);
  for (const text of copies) rmSync(`${fleet.blobs}/default/${text.slice(1, 33)}`);
  expect((await result.get())[0]).toBe(77);
  expect(linesOf(log)).toHaveLength(3);
});

test("a result that is freed while it is rebuilt leaves no blob behind", async () => {
  const [log, gate] = [file(), file()];
  writeFileSync(gate, "");
  const result = gatedLarge.remote(log, gate);
  await lose(result);
  const path = await blobOf(fleet, result);
  rmSync(gate);
  const failure = failureOf(result);
  await untilLogged(log, 2);
  await free(result);
  await until(
    "its blob is collected",
    async () => (await fleet.store.zcount("tf:{default}:unowned-blobs", 0, 0)) === 0,
  );
  writeFileSync(gate, "");
  expect((await failure).reason).toBe("OBJECT_EXPIRED");
  await until("the restored blob is deleted", () => !existsSync(path));
});

test.each<[string, () => Ref<Buffer> | Promise<Ref<Buffer>>, RegExp]>([
  ["a put", () => put(filled(5)), /a put cannot be computed again/],
  [
    "the result of an at-most-once task",
    () => large.options({ crashRetries: 0 }).remote(file(), 6),
    /may not run again/,
  ],
  ["a result that differs each time", () => unsteady.remote(), /gave another value/],
  [
    "a result whose argument was freed",
    async () => {
      const input = await put(filled(7));
      const result = large.remote(file(), 1, input);
      await free(input);
      return result;
    },
    /no longer retained/,
  ],
])("OBJECT_LOST says why there is no rebuilding %s", async (_, make, message) => {
  const object = await make();
  await lose(object);
  const lost = { reason: "OBJECT_LOST", message: expect.stringMatching(message) };
  expect(await failureOf(object)).toMatchObject(lost);
  expect(await failureOf(firstByte.remote(object))).toMatchObject(lost);
});

test("a node shares a blob folder's file without a copy, and notices when it is overwritten", async () => {
  const own = await ownFleet({ entry: "test/fixtures/faults.ts" });
  const stored = await put(filled(4));
  expect(await firstByte.run(stored)).toBe(4);
  const path = await blobOf(own, stored);
  expect(statSync(path).nlink).toBe(2);
  writeFileSync(path, filled(9));
  await expect(firstByte.run(stored)).rejects.toMatchObject({ reason: "OBJECT_LOST" });
});
