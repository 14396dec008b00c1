import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { open, statfs } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { ListMultipartUploadsCommand, ListObjectsV2Command } from "@aws-sdk/client-s3";
import fc from "fast-check";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { freePorts } from "../../services/host/free-ports.js";
import { openBlobStore } from "../../services/store/blobs/open.js";
import { regroup } from "../../services/store/blobs/regroup.js";
import { createS3Client } from "../../services/store/blobs/s3-client.js";
import { seaweedfs, startS3 } from "../harness/s3.js";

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

describe.skipIf(!seaweedfs)("the S3 store", () => {
  let s3;
  let prefix;

  async function openWith(env, location = `${s3.location}/${prefix}/`) {
    for (const [name, value] of Object.entries<string>({ ...s3.env, ...env })) vi.stubEnv(name, value);
    const opened = await openBlobStore(location);
    onTestFinished(() => opened.close());
    return opened;
  }

  /** A way to the store that hangs up each connection once it has answered with `limitBytes`. */
  async function flakyEndpoint(limitBytes) {
    const proxy = createServer((socket) => {
      const upstream = connect(Number(new URL(s3.env.AWS_ENDPOINT_URL_S3).port), "127.0.0.1");
      let leftBytes = limitBytes;
      socket.on("error", () => {}).on("close", () => upstream.destroy());
      socket.pipe(upstream).on("error", () => {});
      upstream.on("data", (data) => {
        socket.write(data.subarray(0, leftBytes));
        leftBytes -= data.length;
        if (leftBytes > 0) return;
        upstream.destroy();
        socket.end();
      });
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void proxy.close());
    return { AWS_ENDPOINT_URL_S3: `http://127.0.0.1:${proxy.address().port}` };
  }

  beforeAll(async () => {
    s3 = await startS3();
  });
  afterAll(() => s3?.stop());
  beforeEach(async () => {
    prefix = randomBytes(4).toString("hex");
    store = await openWith({});
  });
  afterEach(() => vi.unstubAllEnvs());

  keepsTheContract(async () => {
    const client = createS3Client();
    const { host, pathname } = new URL(s3.location);
    const query = { Bucket: host, Prefix: `${pathname.slice(1)}/${prefix}/` };
    const { Contents = [] } = await client.send(new ListObjectsV2Command(query));
    const { Uploads = [] } = await client.send(new ListMultipartUploadsCommand(query));
    client.destroy();
    return [...Contents, ...Uploads].map(({ Key }) => Key);
  });

  test("a download that keeps breaking off is resumed", async () => {
    const content = randomBytes(5 * MIB);
    await store.write("ns/ab", [content]);
    const flaky = await openWith(await flakyEndpoint(MIB));
    expect((await buffer(flaky.read("ns/ab"))).equals(content)).toBe(true);
  });

  test("a store that is down, a wrong secret and a missing bucket are named, and none is a lost blob", async () => {
    const [closedPort] = await freePorts(1);
    for (const [env, location, cause] of [
      [{ AWS_ENDPOINT_URL_S3: `http://127.0.0.1:${closedPort}` }, s3.location, "ECONNREFUSED"],
      [{ AWS_SECRET_ACCESS_KEY: "wrong" }, s3.location, "SignatureDoesNotMatch"],
      [{}, "s3://no-such-bucket", "NoSuchBucket"],
    ]) {
      const broken = await openWith(env, location);
      const failure = { reason: "UNAVAILABLE", message: expect.stringContaining(cause) };
      await expect(buffer(broken.read("ns/ab"))).rejects.toMatchObject(failure);
      // SeaweedFS makes a bucket on the first write to it.
      if (cause !== "NoSuchBucket") await expect(broken.check()).rejects.toMatchObject(failure);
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
