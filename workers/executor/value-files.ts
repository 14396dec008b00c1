// Large values pass between an executor and its supervisor as files in the executor's own spool folder.
import { closeSync, fstatSync, openSync, readSync, writeSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { FleetError } from "../../core/errors.js";
import type { Encoded } from "../../core/values/codec.js";
import { bytesOf, fromBytes } from "../../core/values/stored.js";
import type { ValueFile } from "../link/messages.js";

/** Node reads and writes under 2 GiB at a time. */
const STEP_BYTES = 2 ** 30;

const spool = process.argv[3] ?? "";
let written = 0;

export function writeValueFile(value: Encoded): ValueFile {
  const path = join(spool, `out-${written++}`);
  const bytes = bytesOf(value);
  const fd = openSync(path, "wx", 0o600);
  try {
    for (let at = 0; at < bytes.length; ) at += writeSync(fd, bytes, at, Math.min(STEP_BYTES, bytes.length - at));
  } finally {
    closeSync(fd);
  }
  return { path, encoding: value.encoding };
}

export async function streamValueFile(chunks: AsyncIterable<Buffer>): Promise<ValueFile> {
  const path = join(spool, `out-${written++}`);
  try {
    await writeFile(path, chunks, { flag: "wx", mode: 0o600 });
  } catch (error) {
    await rm(path, { force: true });
    throw error;
  }
  return { path, encoding: "raw" };
}

export function readValueFile({ path, encoding, mtimeMs }: ValueFile): Encoded {
  const fd = openSync(path, "r");
  try {
    const bytes = Buffer.allocUnsafeSlow(fstatSync(fd).size);
    for (let at = 0; at < bytes.length; ) {
      const count = readSync(fd, bytes, at, Math.min(STEP_BYTES, bytes.length - at), at);
      if (count === 0) throw new Error(`${path} ended early.`);
      at += count;
    }
    if (mtimeMs && fstatSync(fd).mtimeMs !== mtimeMs) {
      throw new FleetError("OBJECT_LOST", "A file in the blob folder was overwritten while a task was reading it.");
    }
    return fromBytes(encoding, bytes);
  } finally {
    closeSync(fd);
  }
}
