import { once } from "node:events";
import { createReadStream, createWriteStream, rmSync } from "node:fs";
import { mkdtemp, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { FleetError, messageOf, quote } from "../core/errors.js";
import { encodeValue, toJsonText } from "../core/values/codec.js";
import { parseJsonExactly } from "../core/values/json-text.js";
import { readLines, type SizedFile } from "../sdk/dataflow/connectors/line-reader.js";
import { connect, remote } from "../sdk/index.js";
import { progressBar } from "../sdk/progress-bar.js";
import type { ClientFlags } from "./client-flags.js";
import { connectionOf } from "./client-flags.js";
import { printableJson } from "./terminal.js";

export type MapFlags = ClientFlags & { key?: string; unordered?: boolean; keepGoing?: boolean };

const FORMAT = { encoding: "utf8", maxLineBytes: 256 * 1024 * 1024 } as const;

export async function mapFile(name: string, path: string, flags: MapFlags): Promise<void> {
  const file = await open(path);
  // The whole file is read once first, so that a bad line starts nothing.
  let total = 0;
  for await (const _ of records(file, path)) total++;

  connect(connectionOf(flags));
  const lineOf = new Map<number, number>();
  async function* items(): AsyncGenerator {
    let index = 0;
    for await (const { line, value } of records(file, path)) {
      lineOf.set(index++, line);
      yield value;
    }
  }
  const interrupted = new AbortController();
  const resumable = flags.key ? "Run it again with the same key to resume." : "The unfinished calls were cancelled.";
  process.once("SIGINT", () => interrupted.abort(new FleetError("ABORTED", `Interrupted. ${resumable}`)));
  const options = { key: flags.key, ordered: !flags.unordered, progress: false, signal: interrupted.signal };
  const bar = process.stdout.isTTY ? undefined : progressBar("lines");
  let [done, failed] = [0, 0];
  try {
    for await (const { index, value, error } of remote(name).map(items(), { ...options, settled: true })) {
      const line = lineOf.get(index);
      lineOf.delete(index);
      if (error && !flags.keepGoing) throw new FleetError(error.reason, `Line ${line}: ${error.message}`, error);
      if (error) failed++;
      const outcome = error
        ? `"error":${JSON.stringify({ reason: error.reason, message: error.message })}`
        : `"value":${toJsonText(encodeValue(value, "the result", false).value)}`;
      if (!process.stdout.write(printableJson(`{"index":${index},${outcome}}\n`))) await once(process.stdout, "drain");
      bar?.draw(++done, total);
    }
  } finally {
    bar?.stop();
  }
  if (failed > 0) throw new FleetError("TASK_FAILED", `${failed} of ${total} lines failed.`);
}

/** Standard input and other pipes are saved first, since the lines are read twice. */
async function open(path: string): Promise<SizedFile> {
  try {
    const info = path === "-" ? undefined : await stat(path);
    if (info?.isFile()) return { path, size: info.size, modifiedMs: info.mtimeMs };
    const folder = await mkdtemp(join(tmpdir(), "taskfleet-map-"));
    process.on("exit", () => rmSync(folder, { recursive: true }));
    const copy = join(folder, "input");
    await pipeline(info ? createReadStream(path) : process.stdin, createWriteStream(copy));
    return await open(copy);
  } catch (error) {
    throw new FleetError("INVALID_ARGUMENT", `Cannot read ${quote(path)}: ${messageOf(error)}`);
  }
}

async function* records(file: SizedFile, name: string): AsyncGenerator<{ line: number; value: unknown }> {
  let line = 0;
  for await (const { lines } of readLines(file, 0, file.size, FORMAT)) {
    for (const text of lines) {
      line++;
      if (text.trim() !== "") yield { line, value: parse(text.trim(), name, line) };
    }
  }
}

function parse(text: string, name: string, line: number): unknown {
  try {
    return parseJsonExactly(text);
  } catch (error) {
    const problem = error instanceof SyntaxError ? `it is not one JSON value (${messageOf(error)})` : messageOf(error);
    throw new FleetError("MALFORMED_RECORD", `${quote(name)}, line ${line}: ${problem}.`);
  }
}
