import { readdir, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { wholeNumber } from "../../../core/checks.js";
import { FleetError, invalid, messageOf, quote } from "../../../core/errors.js";
import { parseSize, type Size } from "../../../core/units.js";
import { parseJsonExactly } from "../../../core/values/json-text.js";
import type { Source } from "./connector.js";
import { type LineBlock, type LineFormat, malformed, readLines, type SizedFile } from "./line-reader.js";
import { shareOf } from "./memory-sources.js";

export interface LineOptions {
  /** Default utf8. */
  encoding?: "utf8" | "latin1";
  /** A longer line is refused. Default 64MB. */
  maxLine?: Size;
}

export interface ParseOptions<T> {
  /** Checks or converts each value, as a schema's `parse` does. What it throws is reported with the file and line. */
  parse?: (value: unknown) => T;
}

type Paths = string | readonly string[];

export function textSource(paths: Paths, options: LineOptions): Source<string, number, SizedFile[]> {
  return lineSource(paths, options, ({ lines }) => lines);
}

export function jsonLinesSource<T>(
  paths: Paths,
  options: LineOptions & ParseOptions<T>,
): Source<T, number, SizedFile[]> {
  const { parse = (value) => value as T } = options;
  return lineSource(paths, options, async ({ lines, start }, file) => {
    const records: T[] = [];
    let at = 0;
    try {
      for (; at < lines.length; at++) {
        // trim() also takes the byte order marks that joining files leaves in the middle.
        const text = lines[at]?.trim();
        if (text) records.push(parse(parseJsonExactly(text)));
      }
    } catch (error) {
      const problem = error instanceof SyntaxError ? "is not one JSON value" : "was refused";
      throw await malformed(file, start, at, `${quote(lines[at] ?? "")} ${problem}: ${quote(messageOf(error))}`);
    }
    return records;
  });
}

/** The files count as one run of bytes. Each instance reads a range of it, and a position is an offset in it. */
function lineSource<T>(
  paths: Paths,
  { encoding = "utf8", maxLine = "64MB" }: LineOptions,
  messagesOf: (block: LineBlock, file: SizedFile) => T[] | Promise<T[]>,
): Source<T, number, SizedFile[]> {
  const list = [paths].flat();
  if (!list.every((path) => typeof path === "string" && path !== "")) {
    throw invalid(`A file source needs a path or an array of paths, and got ${JSON.stringify(paths)}.`);
  }
  if (encoding !== "utf8" && encoding !== "latin1")
    throw invalid(`encoding is utf8 or latin1, not ${quote(encoding)}.`);
  const format: LineFormat = { encoding, maxLineBytes: wholeNumber(parseSize(maxLine, "maxLine"), "maxLine", 2 ** 28) };
  return {
    survey: async () => (await Promise.all(list.map((path) => filesAt(resolve(path))))).flat(),
    async verify(files) {
      for (const { path, size, modifiedMs } of files) {
        const [now] = await filesAt(path, true);
        if (now?.size === size && now.modifiedMs === modifiedMs) continue;
        const message = `${JSON.stringify(path)} has changed since the stream began. Reset the stream to read it anew.`;
        throw new FleetError("BAD_CONFIGURATION", message);
      }
    },
    async *read(reading) {
      const total = reading.layout.reduce((sum, { size }) => sum + size, 0);
      const [start, end] = shareOf(total, reading);
      let base = 0;
      for (const file of reading.layout) {
        const from = Math.max(0, (reading.position ?? start) - base);
        const to = Math.min(file.size, end - base);
        for await (const block of from < to ? readLines(file, from, to, format) : []) {
          yield { messages: await messagesOf(block, file), position: base + block.end };
        }
        base += file.size;
      }
    },
  };
}

/** A file, or the files directly in a folder whose names do not start with a dot, by name. */
async function filesAt(path: string, nested = false): Promise<SizedFile[]> {
  const stats = await stat(path).catch((cause: NodeJS.ErrnoException) => {
    const why = cause.code === "ENOENT" ? "there is no such file on the worker" : cause.code;
    throw new FleetError("NOT_FOUND", `Cannot read ${JSON.stringify(path)}: ${why}.`, { cause });
  });
  if (stats.isFile()) return [{ path, size: stats.size, modifiedMs: stats.mtimeMs }];
  if (nested || !stats.isDirectory()) throw invalid(`Cannot read ${JSON.stringify(path)}: it is not a regular file.`);
  const names = (await readdir(path)).filter((name) => !name.startsWith(".")).sort();
  return (await Promise.all(names.map((name) => filesAt(join(path, name), true)))).flat();
}
