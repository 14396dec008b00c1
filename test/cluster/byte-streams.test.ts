import { randomBytes } from "node:crypto";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { byRef, getStream, put, putStream, wait } from "taskfleet";
import { expect, test } from "vitest";
import { boom, compress, copy, gated, invert, large } from "../fixtures/byte-streams.js";
import { sharedFleet } from "../harness/fleet.js";
import { blobOf } from "../harness/outcomes.js";

const fleet = sharedFleet({ entry: "test/fixtures/byte-streams.ts" });
const read = (ref, options?) => buffer(getStream(ref, options));

test.each([[[]], [[0, 1, 0]], [[5_000_000, 3, 70_000]]])("pieces of %j bytes are one Buffer", async (sizes) => {
  const pieces = sizes.map((size) => new Uint8Array(randomBytes(size + 1)).subarray(1));
  const stored = await putStream(pieces);
  const { copied } = await copy.run(byRef(stored));
  const readings = await Promise.all([stored.get(), read(stored), read(copied)]);
  expect(readings.map((bytes) => bytes.equals(Buffer.concat(pieces)))).toEqual([true, true, true]);
});

test("a task reads and writes them as Node's streams", async () => {
  const bytes = Buffer.alloc(3_000_000, "to be");
  const { packed } = await compress.run(byRef(await putStream([bytes])));
  expect(gunzipSync(await read(packed)).equals(bytes)).toBe(true);
});

test("a source may fill the same buffer again for its next piece", async () => {
  const piece = Buffer.alloc(1000);
  function* pieces() {
    for (let n = 0; n < 200; n++) yield piece.fill(n);
  }
  const bytes = await read(await putStream(pieces()));
  expect(bytes.length).toBe(200_000);
  expect(bytes.findIndex((byte, at) => byte !== Math.floor(at / 1000))).toBe(-1);
});

test("a result is waited for, and one that failed or is no Buffer is refused", async () => {
  expect(await read(invert.remote(Buffer.of(1, 2)))).toEqual(Buffer.of(254, 2));
  await expect(read(boom.remote("no luck"))).rejects.toThrow("no luck");
  await expect(read(await put("text"))).rejects.toThrow("is not a Buffer");
  const gate = fleet.path("gate");
  await expect(read(gated.remote(gate, 1), { signal: AbortSignal.timeout(20) })).rejects.toThrow(/abort/i);
  writeFileSync(gate, "");
});

test("a source that fails or gives text stores nothing, and its error is the caller's", async () => {
  const stored = () => readdirSync(join(fleet.blobs, "default"));
  const before = stored();
  async function* failing() {
    yield randomBytes(3_000_000);
    throw new RangeError("the disk is gone");
  }
  await expect(putStream(failing())).rejects.toThrow("the disk is gone");
  await expect(putStream(["text"] as never)).rejects.toThrow("not of strings");
  await expect.poll(() => readdirSync(join(fleet.blobs, ".partial"))).toEqual([]);
  expect(before).toEqual(expect.arrayContaining(stored()));
});

test("corrupt bytes never end well: a put is lost, and a result is computed again", async () => {
  const [stored, result] = [await putStream([Buffer.alloc(3_000_000, 1)]), large.remote(1)];
  await wait([result]);
  writeFileSync(await blobOf(fleet, stored), Buffer.alloc(3_000_000, 2));
  writeFileSync(await blobOf(fleet, result), Buffer.alloc(200_000, 2));
  await expect(read(stored)).rejects.toMatchObject({ reason: "OBJECT_LOST" });
  expect((await read(result)).equals(Buffer.alloc(200_000, 1))).toBe(true);
});
