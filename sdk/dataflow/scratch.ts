import { randomUUID } from "node:crypto";
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Workspace } from "../../core/dataflow/workspace.js";
import { decodeValue, encodeValue } from "../../core/values/codec.js";
import type { Revive } from "../../core/values/handle.js";

export function copyOf<T>(value: T, revive: Revive): T {
  if (typeof value !== "object") return value;
  return decodeValue(encodeValue(value, "messages", false).value, revive) as T;
}

/** A workspace that spills to one temporary file. The file has no name, so even a killed process leaves nothing. */
export function openScratch(bufferBytes: number, revive: Revive): Workspace & { close(): void } {
  let file: number | undefined;
  let size = 0;
  return {
    bufferBytes,
    copy: (value) => copyOf(value, revive),
    spill<T>(items: T[]) {
      file ??= openNameless();
      const { encoding, data } = encodeValue(items, "messages", false).value;
      const bytes = typeof data === "string" ? Buffer.from(data) : data;
      writeFileSync(file, bytes);
      size += bytes.length;
      return reader<T>(file, size - bytes.length, bytes.length, encoding === "json", revive);
    },
    close() {
      if (file !== undefined) closeSync(file);
    },
  };
}

/** A function of its own, so that the closure cannot keep the spilled items alive. */
function reader<T>(file: number, offset: number, length: number, isJson: boolean, revive: Revive): () => T[] {
  return () => {
    const data = Buffer.allocUnsafe(length);
    readSync(file, data, 0, length, offset);
    return decodeValue(
      isJson ? { encoding: "json", data: data.toString() } : { encoding: "cbor", data },
      revive,
    ) as T[];
  };
}

function openNameless(): number {
  const path = join(tmpdir(), `taskfleet-spill-${randomUUID()}`);
  const file = openSync(path, "wx+", 0o600);
  unlinkSync(path);
  return file;
}
