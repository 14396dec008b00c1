import { randomBytes } from "node:crypto";
import { mkdtempSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { open, statfs } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import fc from "fast-check";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { openBlobStore } from "../../services/store/blobs/open.js";
import { regroup } from "../../services/store/blobs/regroup.js";

vi.mock("node:fs/promises", async (original) => {
  const real = await original();
  return { ...real, statfs: vi.fn(real.statfs), open: vi.fn(real.open) };
});

const MIB = 2 ** 20;
const reason = (reason) => ({ name: "FleetError", reason });
let store;

function* cut(content, chunkBytes) {
  for (let at = 0; at < content.length; at += chunkBytes) yield content.subarray(at, at + chunkBytes);
}

/** Starts a write that stalls after 24 MiB, until `finish` is called. */
async function stalledWrite(key) {
  let finish;
  let written;
  await new Promise((stalled) => {
    written = store.write(
      key,
      (async function* () {
        yield Buffer.alloc(24 * MIB);
        await new Promise((resolve) => {
          finish = resolve;
          stalled();
        });
      })(),
    );
  });
  return () => {
    finish();
    return written;
  };
}

/** What every store promises. `leftovers` lists all that it holds, unfinished writes included. */
function keepsTheContract(leftovers) {
  test.each([0, 1, MIB, 8 * MIB, 25 * MIB + 1])("returns %i bytes intact, in chunks of at most 1 MiB", async (size) => {
    const content = randomBytes(size);
    await store.write("ns/ab", cut(content, 700_001));
    const chunks = [];
    for await (const chunk of store.read("ns/ab")) chunks.push(chunk);
    expect(chunks.filter((chunk) => chunk.length > MIB)).toHaveLength(0);
    expect(Buffer.concat(chunks).equals(content)).toBe(true);
  });

  test("shows nothing until the write is complete", async () => {
    const finish = await stalledWrite("ns/ab");
    await expect(buffer(store.read("ns/ab"))).rejects.toMatchObject(reason("OBJECT_LOST"));
    await finish();
    expect((await buffer(store.read("ns/ab"))).length).toBe(24 * MIB);
  });

  test.each([10, 24 * MIB])("passes on a producer's error after %i bytes and keeps nothing", async (size) => {
    const failure = Object.assign(new Error("the producer failed"), { code: "ENOSPC" });
    function* failing() {
      yield Buffer.alloc(size);
      throw failure;
    }
    await expect(store.write("ns/ab", failing())).rejects.toBe(failure);
    expect(await leftovers()).toEqual([]);
  });

  test("two writes of one key at once both succeed", async () => {
    const content = randomBytes(9 * MIB);
    await Promise.all([store.write("ns/ab", [content]), store.write("ns/ab", [content])]);
    expect((await buffer(store.read("ns/ab"))).equals(content)).toBe(true);
  });

  test("remove takes the blob and its unfinished write, spares others, and can be repeated", async () => {
    await store.write("ns/ab", [Buffer.from("old")]);
    const finish = await stalledWrite("ns/ab");
    const finishOther = await stalledWrite("ns/abc");
    await store.remove("ns/ab");
    await store.remove("ns/ab");
    await store.remove("unused/ab");
    await finishOther();
    expect(await leftovers()).toEqual([expect.stringContaining("ns/abc")]);
    await expect(finish()).rejects.toMatchObject(reason("UNAVAILABLE"));
    await expect(buffer(store.read("ns/ab"))).rejects.toMatchObject(reason("OBJECT_LOST"));
  });

  test.each(["", "ab", "../ab", "ns/..", "/ns/ab", "ns/a/b", "ns/ab\n", ".partial/ab"])(
    "refuses the key %j",
    async (key) => {
      await expect(store.write(key, [])).rejects.toMatchObject(reason("INVALID_ARGUMENT"));
      await expect(buffer(store.read(key))).rejects.toMatchObject(reason("INVALID_ARGUMENT"));
      await expect(store.remove(key)).rejects.toMatchObject(reason("INVALID_ARGUMENT"));
    },
  );

  test("a check leaves nothing behind", async () => {
    await store.check();
    expect(await leftovers()).toEqual([]);
  });
}

describe("the folder store", () => {
  let parent;
  let root;
  const files = () => readdirSync(root, { recursive: true }).filter((path) => statSync(join(root, path)).isFile());
  beforeEach(async () => {
    parent = mkdtempSync(join(tmpdir(), "tf-"));
    root = join(parent, "blobs");
    store = await openBlobStore(root);
  });
  afterEach(() => {
    vi.resetAllMocks();
    rmSync(parent, { recursive: true });
  });

  keepsTheContract(files);

  test("is private to its user", async () => {
    await store.write("ns/ab", [Buffer.from("secret")]);
    const modes = ["", "ns", "ns/ab"].map((path) => statSync(join(root, path)).mode & 0o777);
    expect(modes).toEqual([0o700, 0o700, 0o600]);
  });

  test("a folder that has gone away is unavailable, and its blobs are not lost", async () => {
    await store.write("ns/ab", [Buffer.from("kept")]);
    renameSync(root, `${root}-away`);
    for (const use of [() => buffer(store.read("ns/ab")), () => store.remove("ns/ab"), () => store.check()]) {
      await expect(use()).rejects.toMatchObject(reason("UNAVAILABLE"));
    }
    renameSync(`${root}-away`, root);
    expect(String(await buffer(store.read("ns/ab")))).toBe("kept");
  });

  test("stops an endless write when the disk runs low, and refuses the next", async () => {
    function* endless() {
      vi.mocked(statfs).mockResolvedValue({ bavail: 255, bsize: MIB });
      for (let count = 0; count < 100; count++) yield Buffer.alloc(MIB);
      expect.fail("the write went on");
    }
    await expect(store.write("ns/ab", endless())).rejects.toMatchObject(reason("STORE_FULL"));
    await expect(store.write("ns/cd", [Buffer.alloc(1)])).rejects.toMatchObject(reason("STORE_FULL"));
    expect(files()).toEqual([]);
  });

  test.runIf(process.platform === "linux")("ENOSPC is STORE_FULL", async () => {
    vi.mocked(open).mockResolvedValueOnce(await open("/dev/full", "w"));
    await expect(store.write("ns/ab", [Buffer.alloc(MIB)])).rejects.toMatchObject(reason("STORE_FULL"));
    expect(files()).toEqual([]);
  });

  test("a location that cannot be a store is refused", async () => {
    writeFileSync(join(parent, "file"), "");
    for (const location of [join(parent, "file"), "", "gs://bucket", "s3:/bucket", "s3://"]) {
      await expect(openBlobStore(location)).rejects.toMatchObject(reason("BAD_CONFIGURATION"));
    }
  });
});

test("regrouping keeps every byte in order, and fills each group but the last", async () => {
  const property = fc.asyncProperty(
    fc.array(fc.uint8Array()),
    fc.integer({ min: 1, max: 20 }),
    async (chunks, size) => {
      const groups = [];
      for await (const { pieces, sizeBytes } of regroup(chunks, size)) {
        groups.push(Buffer.concat(pieces));
        expect(sizeBytes).toBe(groups.at(-1).length);
      }
      expect(groups).toEqual([...cut(Buffer.concat(chunks), size)]);
    },
  );
  await fc.assert(property, { seed: 1 });
});
