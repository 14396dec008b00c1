import { randomUUID } from "node:crypto";
import { mkdir, open, readdir, rename, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { inspect } from "node:util";
import { FleetError, invalid, quote } from "../../../core/errors.js";
import { encodeValue, toJsonText } from "../../../core/values/codec.js";
import type { Sink } from "./connector.js";

export interface FileSinkOptions {
  /** Lets a new run remove the part files of an earlier one. Without it, a folder that has any is refused. */
  overwrite?: boolean;
}

const WRITE_CHARACTERS = 1024 * 1024;

/** A finished part, or one that a crash left unfinished. */
export function isPart(name: string): boolean {
  return /^(part-\d{10,}-\d{4}\.(txt|jsonl)|\.part-[0-9a-f-]{36})$/.test(name);
}

export function textSink(folder: string, options: FileSinkOptions): Sink<unknown> {
  return lineSink(folder, "txt", options, (message) => {
    if (typeof message === "string" && !/[\r\n]/.test(message)) return message;
    throw new TypeError(`A text file takes strings with no line break, not ${quote(inspect(message))}.`);
  });
}

export function jsonLinesSink(folder: string, options: FileSinkOptions): Sink<unknown> {
  return lineSink(folder, "jsonl", options, jsonOf);
}

/** JSON by the mapping that results have, so a Map or a bigint is not lost. */
export function jsonOf(message: unknown): string {
  return toJsonText(encodeValue(message, "message", false).value);
}

/** Each instance writes one file for each epoch. It appears whole, by a rename, so writing it again is harmless. */
function lineSink(
  path: string,
  extension: string,
  { overwrite }: FileSinkOptions,
  lineOf: (message: unknown) => string,
): Sink<unknown> {
  if (typeof path !== "string" || path === "") throw invalid(`A file sink needs a folder, and got ${inspect(path)}.`);
  const folder = resolve(path);
  return {
    async prepare() {
      await mkdir(folder, { recursive: true });
      const parts = (await readdir(folder)).filter(isPart);
      if (parts.length > 0 && !overwrite) {
        const message = `${JSON.stringify(folder)} holds the output of an earlier run. Move it, or set overwrite: true.`;
        throw new FleetError("ALREADY_EXISTS", message);
      }
      for (const name of parts) await rm(join(folder, name), { force: true });
    },
    async open({ epoch, index }) {
      const draft = join(folder, `.part-${randomUUID()}`);
      const file = await open(draft, "wx");
      let text = "";
      const flush = async () => {
        await file.appendFile(text);
        text = "";
      };
      return {
        async write(messages) {
          for (const message of messages) text += `${lineOf(message)}\n`;
          if (text.length >= WRITE_CHARACTERS) await flush();
        },
        async commit() {
          await flush();
          await file.sync();
          await file.close();
          const name = `part-${String(epoch).padStart(10, "0")}-${String(index).padStart(4, "0")}.${extension}`;
          await rename(draft, join(folder, name));
          const parent = await open(folder);
          await parent.sync().finally(() => parent.close());
        },
        async abort() {
          await file.close();
          await rm(draft, { force: true });
        },
      };
    },
  };
}
