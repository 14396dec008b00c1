import { createHash, randomBytes } from "node:crypto";
import { access, type FileHandle, mkdir, open, readdir, rename, rm, statfs } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { FleetError, messageOf } from "../../../core/errors.js";
import { formatSize } from "../../../core/units.js";
import { awaitedLater } from "./awaited-later.js";
import { type BlobStore, type Chunks, checkKey, checkRoundTrip, MAX_CHUNK_BYTES } from "./blob-store.js";
import { type Group, regroup } from "./regroup.js";

/** Redis often shares the disk, and stops serving if it cannot append to its file. */
const RESERVE_BYTES = 256 * 2 ** 20;
const WRITE_BYTES = 2 * 2 ** 20;
const FLUSH_BYTES = 8 * 2 ** 20;

/** A blob is the file `<root>/<key>`. It is written in `<root>/.partial`, and renamed when it is whole and on disk. */
export class FolderStore implements BlobStore {
  readonly #root: string;
  readonly #partials: string;
  readonly #durableFolders = new Set<string>();

  private constructor(root: string) {
    this.#root = root;
    this.#partials = join(root, ".partial");
  }

  static async open(location: string): Promise<FolderStore> {
    const store = new FolderStore(resolve(location));
    try {
      const firstMade = await mkdir(store.#partials, { recursive: true, mode: 0o700 });
      for (let made = store.#partials; firstMade && made.length >= firstMade.length; made = dirname(made)) {
        await syncFolder(dirname(made));
      }
    } catch (error) {
      const message = `Cannot use ${store.#root} as the blob folder: ${messageOf(error)}`;
      throw new FleetError("BAD_CONFIGURATION", message, { cause: error });
    }
    return store;
  }

  async write(key: string, chunks: Chunks): Promise<void> {
    checkKey(key);
    await this.#checkRoom();
    const partial = join(this.#partials, partialPrefix(key) + randomBytes(8).toString("hex"));
    const file = await open(partial, "wx", 0o600).catch(this.#fail);
    try {
      await this.#fill(file, chunks).finally(() => file.close().catch(this.#fail));
      await this.#publish(partial, join(this.#root, key)).catch(this.#fail);
    } catch (error) {
      await rm(partial, { force: true }).catch(() => {});
      throw error;
    }
  }

  async *read(key: string): AsyncGenerator<Uint8Array> {
    checkKey(key);
    const file = await open(join(this.#root, key)).catch(async (error: NodeJS.ErrnoException) => {
      if (error.code !== "ENOENT") this.#fail(error);
      // On a volume that is not mounted every blob is missing, and none is lost.
      await access(this.#partials).catch(this.#fail);
      throw new FleetError("OBJECT_LOST", `The blob ${key} is not in ${this.#root}.`);
    });
    try {
      const { size } = await file.stat().catch(this.#fail);
      for (let position = 0; position < size; ) {
        const chunk = Buffer.allocUnsafeSlow(Math.min(MAX_CHUNK_BYTES, size - position));
        const { bytesRead } = await file.read(chunk, 0, chunk.length, position).catch(this.#fail);
        if (bytesRead === 0) throw new FleetError("OBJECT_LOST", `The blob ${key} in ${this.#root} was cut short.`);
        position += bytesRead;
        yield chunk.subarray(0, bytesRead);
      }
    } finally {
      await file.close();
    }
  }

  fileOf(key: string): string {
    checkKey(key);
    return join(this.#root, key);
  }

  async remove(key: string): Promise<void> {
    checkKey(key);
    const prefix = partialPrefix(key);
    const partials = (await readdir(this.#partials).catch(this.#fail)).filter((name) => name.startsWith(prefix));
    // The blob goes last, in case a write publishes it meanwhile.
    for (const path of [...partials.map((name) => join(this.#partials, name)), join(this.#root, key)]) {
      await rm(path, { force: true }).catch(this.#fail);
    }
  }

  check(): Promise<void> {
    return checkRoundTrip(this, this.#root);
  }

  close(): void {}

  /** The producer, one write and one flush all run at once, which leaves little for the last flush to wait for. */
  async #fill(file: FileHandle, chunks: Chunks): Promise<void> {
    let writing: Promise<unknown> = Promise.resolve();
    let flushing: Promise<unknown> = Promise.resolve();
    let unflushedBytes = 0;
    for await (const group of regroup(chunks, WRITE_BYTES)) {
      await writing;
      if (unflushedBytes >= FLUSH_BYTES) {
        await flushing;
        flushing = awaitedLater(Promise.all([file.datasync().catch(this.#fail), this.#checkRoom()]));
        unflushedBytes = 0;
      }
      writing = awaitedLater(append(file, group).catch(this.#fail));
      unflushedBytes += group.sizeBytes;
    }
    await writing;
    await Promise.all([flushing, file.sync().catch(this.#fail)]);
  }

  async #publish(partial: string, path: string): Promise<void> {
    const folder = dirname(path);
    const made = await mkdir(folder, { recursive: true, mode: 0o700 });
    // Another process may have made the folder and not yet flushed its name.
    if (made || !this.#durableFolders.has(folder)) await syncFolder(this.#root);
    this.#durableFolders.add(folder);
    await rename(partial, path);
    await syncFolder(folder);
  }

  async #checkRoom(): Promise<void> {
    const { bavail, bsize } = await statfs(this.#root).catch(this.#fail);
    if (bavail * bsize < RESERVE_BYTES) throw this.#full(`has less than ${formatSize(RESERVE_BYTES)} free`);
  }

  #full(state: string): FleetError {
    return new FleetError("STORE_FULL", `The disk of the blob folder ${this.#root} ${state}. Free some space.`);
  }

  readonly #fail = (error: NodeJS.ErrnoException): never => {
    if (error.code === "ENOSPC" || error.code === "EDQUOT") throw this.#full("is full");
    throw new FleetError("UNAVAILABLE", `Cannot use the blob folder ${this.#root}: ${error.message}`, { cause: error });
  };
}

function partialPrefix(key: string): string {
  return `${createHash("sha256").update(key).digest("hex")}.`;
}

async function append(file: FileHandle, { pieces, sizeBytes }: Group): Promise<void> {
  const { bytesWritten } = await file.writev(pieces);
  // A write that fails partway reports only its count. Writing the rest either succeeds or gives the cause.
  if (bytesWritten < sizeBytes) await file.appendFile(Buffer.concat(pieces).subarray(bytesWritten));
}

async function syncFolder(path: string): Promise<void> {
  const folder = await open(path);
  await folder.sync().finally(() => folder.close());
}
