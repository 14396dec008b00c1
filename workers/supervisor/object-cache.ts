import { createReadStream, mkdirSync, renameSync, rmSync, statSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { LRUCache } from "lru-cache";
import type { ObjectId } from "../../core/ids.js";
import { CHUNK_BYTES } from "../../core/limits.js";
import { Turnstile } from "../../core/signals.js";
import type { BlobPointer } from "../../core/values/stored.js";
import type { Namespace } from "../../services/api/namespace.js";
import { readOrRebuild } from "../../services/api/objects/rebuild.js";
import { patiently } from "../../services/store/blobs/patiently.js";
import { linkBlob, writeBlob } from "../../services/store/object-blobs.js";
import type { CachedFile, ValueFile } from "../link/messages.js";

/** The node's copies of large objects, as files named by their SHA-256. The least recently used go first. */
export class ObjectCache {
  /** Bytes read from the blob store. */
  fetchedBytes = 0;
  /** In order of use. One with `mtimeMs` is a blob folder's own file, under a second name. */
  private readonly files = new Map<string, { sizeBytes: number; mtimeMs?: number }>();
  private readonly pins = new Map<string, number>();
  private readonly fetching = new Map<string, { done: Promise<void>; onLost: Set<() => void>; lost: boolean }>();
  /** The checksums of objects that have lately been here, by ID. */
  private readonly names = new LRUCache<string, string>({ max: 10_000 });
  private readonly transfers = new Turnstile(8);
  private bytes = 0;

  constructor(
    private readonly folder: string,
    private readonly limitBytes: number,
  ) {
    mkdirSync(folder);
  }

  fileOf(sha256: string): CachedFile {
    return { path: this.pathOf(sha256), mtimeMs: this.files.get(sha256)?.mtimeMs };
  }

  /** Forgets a blob folder's file that somebody has written to since it was checked. */
  has(sha256: string): boolean {
    const mtimeMs = this.files.get(sha256)?.mtimeMs;
    if (mtimeMs && statSync(this.pathOf(sha256), { throwIfNoEntry: false })?.mtimeMs !== mtimeMs) this.drop(sha256);
    return this.files.has(sha256);
  }

  /** Says which object these bytes are. */
  name(id: string, { sha256 }: BlobPointer): void {
    this.names.set(id, sha256);
  }

  hasObject(id: string): boolean {
    return this.has(this.names.get(id) ?? "");
  }

  /** A pinned object is not evicted, even if that puts the cache over its limit. It need not be here yet. */
  pin(sha256: string): void {
    this.pins.set(sha256, (this.pins.get(sha256) ?? 0) + 1);
    const file = this.files.get(sha256);
    if (file && this.files.delete(sha256)) this.files.set(sha256, file);
  }

  unpin(sha256: string): void {
    const count = (this.pins.get(sha256) ?? 1) - 1;
    if (count > 0) this.pins.set(sha256, count);
    else if (this.pins.delete(sha256)) this.evict();
  }

  /** Brings the object here, once however many ask. `onLost` is called if it must first be computed again. */
  fetch(namespace: Namespace, id: ObjectId, blob: BlobPointer, onLost?: () => void): Promise<void> {
    if (this.has(blob.sha256)) return Promise.resolve();
    let fetch = this.fetching.get(blob.key);
    if (!fetch) {
      const started = { done: Promise.resolve(), onLost: new Set<() => void>(), lost: false };
      const announceLoss = () => {
        started.lost = true;
        for (const listener of started.onLost) listener();
      };
      const { closed } = namespace.store.store;
      const save = (chunks: AsyncIterable<Uint8Array>) => this.transfers.pass(() => this.save(blob, chunks));
      const copy = () => patiently(closed, () => readOrRebuild(namespace, id, blob, closed, save, announceLoss));
      started.done = this.transfers
        .pass(() => this.link(namespace, blob))
        .then((isLinked) => (isLinked ? undefined : copy()))
        .finally(() => this.fetching.delete(blob.key));
      this.fetching.set(blob.key, started);
      fetch = started;
    }
    if (fetch.lost) onLost?.();
    else if (onLost) fetch.onLost.add(onLost);
    return fetch.done;
  }

  /** Writes an executor's file to the blob store, and keeps it. */
  async upload({ store }: Namespace, { path, encoding }: ValueFile, signal: AbortSignal): Promise<BlobPointer> {
    async function* chunks(): AsyncGenerator<Buffer> {
      yield* createReadStream(path, { highWaterMark: CHUNK_BYTES });
    }
    try {
      const blob = await patiently(signal, () => this.transfers.pass(() => writeBlob(store, encoding, chunks())));
      this.keep(blob, path);
      return blob;
    } catch (error) {
      await rm(path, { force: true });
      throw error;
    }
  }

  private pathOf(name: string): string {
    return join(this.folder, name);
  }

  private async link({ store }: Namespace, blob: BlobPointer): Promise<boolean> {
    const partial = this.pathOf(`${blob.key}.partial`);
    const mtimeMs = await linkBlob(store, blob, partial);
    if (mtimeMs === undefined) return false;
    this.fetchedBytes += blob.sizeBytes;
    this.keep(blob, partial, mtimeMs);
    return true;
  }

  private async save(blob: BlobPointer, chunks: AsyncIterable<Uint8Array>): Promise<void> {
    const partial = this.pathOf(`${blob.key}.partial`);
    try {
      await writeFile(partial, chunks, { mode: 0o600 });
    } catch (error) {
      await rm(partial, { force: true });
      throw error;
    }
    this.fetchedBytes += blob.sizeBytes;
    this.keep(blob, partial);
  }

  private keep({ sha256, sizeBytes }: BlobPointer, path: string, mtimeMs?: number): void {
    renameSync(path, this.pathOf(sha256));
    if (!this.files.delete(sha256)) this.bytes += sizeBytes;
    this.files.set(sha256, { sizeBytes, mtimeMs });
    this.evict();
  }

  private evict(): void {
    for (const sha256 of this.files.keys()) {
      if (this.bytes <= this.limitBytes) return;
      if (!this.pins.has(sha256)) this.drop(sha256);
    }
  }

  private drop(sha256: string): void {
    this.bytes -= this.files.get(sha256)?.sizeBytes ?? 0;
    this.files.delete(sha256);
    rmSync(this.pathOf(sha256), { force: true });
  }
}
