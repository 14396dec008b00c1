import { createHash, randomBytes } from "node:crypto";
import { link, open, rm, stat } from "node:fs/promises";
import { FleetError } from "../../core/errors.js";
import { CHUNK_BYTES, checkLimit, LIMITS } from "../../core/limits.js";
import type { BlobPointer } from "../../core/values/stored.js";
import type { Chunks } from "./blobs/blob-store.js";
import { redisNow } from "./clock.js";
import type { NamespaceStore } from "./namespace-store.js";

/** How long an upload may take and then wait to be named. */
const UNNAMED_LIFE_MS = 60 * 60 * 1000;

const pathOf = (store: NamespaceStore, key: string) => `${store.name}/${key}`;

/** Writes a blob, durably. It is deleted again unless a row names it within an hour. */
export async function writeBlob(
  store: NamespaceStore,
  encoding: BlobPointer["encoding"],
  chunks: Chunks,
): Promise<BlobPointer> {
  const key = randomBytes(16).toString("hex");
  await store.run("reserve-blob", { key, lifeMs: UNNAMED_LIFE_MS });
  const checksum = createHash("sha256");
  let sizeBytes = 0;
  async function* measured(): AsyncGenerator<Uint8Array> {
    for await (const chunk of chunks) {
      sizeBytes += chunk.length;
      checkLimit(sizeBytes, LIMITS.objectBytes, "Bytes in one object");
      checksum.update(chunk);
      yield chunk;
    }
  }
  await store.store.blobs.write(pathOf(store, key), measured());
  return { key, encoding, sizeBytes, sha256: checksum.digest("hex") };
}

/** Streams a blob. One that is missing or fails its checksum ends with OBJECT_LOST, before its last chunk. */
export async function* readBlob(store: NamespaceStore, blob: BlobPointer): AsyncGenerator<Uint8Array> {
  const checksum = createHash("sha256");
  let held: Uint8Array | undefined;
  let sizeBytes = 0;
  for await (const chunk of store.store.blobs.read(pathOf(store, blob.key))) {
    sizeBytes += chunk.length;
    if (sizeBytes > blob.sizeBytes) break;
    checksum.update(chunk);
    if (held) yield held;
    held = chunk;
  }
  if (sizeBytes !== blob.sizeBytes || checksum.digest("hex") !== blob.sha256) {
    throw new FleetError("OBJECT_LOST", "Its bytes in the blob store are corrupt.");
  }
  if (held) yield held;
}

/**
 * Gives a blob's own file a second name, which costs no copy, and checks its bytes. Returns when the file was last
 * changed, or nothing if it is not a whole file on the disk of `path`; `readBlob` then gets it or says why not.
 */
export async function linkBlob(store: NamespaceStore, blob: BlobPointer, path: string): Promise<number | undefined> {
  const source = store.store.blobs.fileOf?.(pathOf(store, blob.key));
  if (!source) return undefined;
  try {
    await link(source, path);
    const { mtimeMs } = await stat(path);
    if ((await checksumOf(path, blob.sizeBytes)) === blob.sha256) return mtimeMs;
  } catch {
    // It is on another disk, or missing.
  }
  await rm(path, { force: true });
  return undefined;
}

/** Reads into one buffer throughout: fresh memory costs as much as the hash does. */
async function checksumOf(path: string, sizeBytes: number): Promise<string> {
  const [file, checksum] = [await open(path), createHash("sha256")];
  const chunk = Buffer.allocUnsafeSlow(Math.min(sizeBytes + 1, CHUNK_BYTES));
  try {
    for (let read = await file.read(chunk); read.bytesRead > 0; read = await file.read(chunk)) {
      checksum.update(chunk.subarray(0, read.bytesRead));
    }
    return checksum.digest("hex");
  } finally {
    await file.close();
  }
}

/** Puts the right bytes back under a blob's key. */
export function restoreBlob(store: NamespaceStore, blob: BlobPointer, chunks: Chunks): Promise<void> {
  return store.store.blobs.write(pathOf(store, blob.key), chunks);
}

/** Deletes some of the blobs that no row names. Returns whether there may be more. Safe from several processes. */
export async function collectBlobs(store: NamespaceStore): Promise<boolean> {
  const now = await redisNow(store);
  const unowned = store.key("unowned-blobs");
  // A failover could otherwise bring back a row whose blob is gone.
  const keys = await store.shard.replicated((redis) => redis.zrangebyscore(unowned, 0, now, "LIMIT", 0, 64));
  // Asked second, so that these were garbage before any backup that is now starting.
  if (keys.length === 0 || (await store.store.keepsBlobs())) return false;
  await Promise.all(keys.map((key) => store.store.blobs.remove(pathOf(store, key))));
  await store.redis.zrem(unowned, ...keys);
  return true;
}
