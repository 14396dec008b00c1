import { randomBytes } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { FleetError, quote } from "../../../core/errors.js";

export type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** Holds large objects and code bundles. */
export interface BlobStore {
  /**
   * Durable when it resolves; nothing is visible under `key` before that or after a failure. Keys look like
   * "<namespace>/<hex>". A chunk must not change once it is yielded. An error from `chunks` is passed on as it is.
   */
  write(key: string, chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): Promise<void>;
  /**
   * Streams in chunks of at most 1 MiB that the caller may keep. A missing blob is FleetError OBJECT_LOST; an
   * unreachable store is UNAVAILABLE.
   */
  read(key: string): AsyncIterable<Uint8Array>;
  /** Where the blob is, if this store keeps files. A file is replaced whole, never changed. */
  fileOf?(key: string): string;
  /** Safe to repeat; also removes what an interrupted write of that key left behind. */
  remove(key: string): Promise<void>;
  /** Throws a clear FleetError if the store cannot be written and read. */
  check(): Promise<void>;
  close(): void;
}

export const MAX_CHUNK_BYTES = 2 ** 20;

/** No part starts with a dot, so a key cannot leave the store or name the store's own files. */
const KEY = /^[\w-][\w.-]{0,199}\/[\w-][\w.-]{0,199}$/;

export function checkKey(key: string): void {
  if (!KEY.test(key))
    throw new FleetError("INVALID_ARGUMENT", `${quote(key)} is not a blob key ("<namespace>/<hex>").`);
}

/** Writes, reads and removes one small blob. */
export async function checkRoundTrip(store: BlobStore, location: string): Promise<void> {
  const content = randomBytes(16);
  const key = `_check/${content.toString("hex")}`;
  await store.write(key, [content]);
  const stored = await buffer(store.read(key)).finally(() => store.remove(key));
  if (!stored.equals(content)) {
    throw new FleetError("UNAVAILABLE", `The blob store ${location} did not return what was written to it.`);
  }
}
