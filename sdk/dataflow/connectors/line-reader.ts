import { isUtf8 } from "node:buffer";
import { createReadStream } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { FleetError, quote } from "../../../core/errors.js";
import { formatSize } from "../../../core/units.js";

export interface SizedFile {
  path: string;
  size: number;
  modifiedMs: number;
}

export interface LineFormat {
  encoding: "utf8" | "latin1";
  maxLineBytes: number;
}

export interface LineBlock {
  lines: string[];
  /** Where the first line starts, and where the line after the last does. */
  start: number;
  end: number;
}

const BLOCK_BYTES = 128 * 1024;
const LF = 0x0a;
const CR = 0x0d;

/**
 * Reads the lines that start in [from, to), so that ranges which tile a file read each line once. A line ends at
 * LF, CRLF or CR, and a byte order mark is dropped.
 */
export async function* readLines(
  file: SizedFile,
  from: number,
  to: number,
  format: LineFormat,
): AsyncGenerator<LineBlock> {
  const handle = await open(file.path);
  try {
    const read = blockReader(file, handle, format);
    let start = from === 0 ? 0 : from - 1 + lineEnd(await read(from - 1), 0);
    while (start < to) {
      const block = await read(start);
      const bytes = start + block.length > to ? block.subarray(0, lineEnd(block, to - 1 - start)) : block;
      await checkText(file, bytes, start, format);
      const hasMark = start === 0 && bytes.toString("latin1", 0, 3) === "\xef\xbb\xbf";
      yield { lines: splitLines(hasMark ? bytes.subarray(3) : bytes, format), start, end: start + bytes.length };
      start += bytes.length;
    }
  } finally {
    await handle.close();
  }
}

/** Gives a function that reads from an offset to the end of a line, a block or so later. It reuses its buffer. */
function blockReader(file: SizedFile, handle: FileHandle, { maxLineBytes }: LineFormat) {
  let buffer = Buffer.allocUnsafe(Math.min(BLOCK_BYTES, maxLineBytes + 3));
  return async (offset: number): Promise<Buffer> => {
    for (;;) {
      const wanted = Math.min(buffer.length, file.size - offset);
      const { bytesRead } = await handle.read(buffer, 0, wanted, offset);
      if (bytesRead < wanted)
        throw new FleetError("OBJECT_LOST", `${quote(file.path)} has shrunk since the run began.`);
      if (offset + wanted === file.size) return buffer.subarray(0, wanted);
      // A CR in the last place may be half of a CRLF.
      const last = Math.max(buffer.lastIndexOf(LF), buffer.lastIndexOf(CR, -2));
      if (last >= 0) return buffer.subarray(0, last + 1);
      if (buffer.length > maxLineBytes + 2) {
        throw await malformed(
          file,
          offset + 1,
          0,
          `the line is longer than ${formatSize(maxLineBytes)}. Raise maxLine`,
        );
      }
      buffer = Buffer.allocUnsafe(Math.min(buffer.length * 4, maxLineBytes + 3));
    }
  };
}

/** The offset after the end of the line that includes `at`. */
function lineEnd(bytes: Buffer, at: number): number {
  while (at < bytes.length && bytes[at] !== LF && (bytes[at] !== CR || bytes[at + 1] === LF)) at++;
  return Math.min(at + 1, bytes.length);
}

/** Each line is decoded alone: a piece cut from a larger string would keep all of that string in memory. */
function splitLines(bytes: Buffer, { encoding }: LineFormat): string[] {
  const lines: string[] = [];
  const find = (byte: number, from: number) => (bytes.indexOf(byte, from) + 1 || bytes.length + 1) - 1;
  for (let at = 0, lf = -1, cr = -1; at < bytes.length; ) {
    if (lf < at) lf = find(LF, at);
    if (cr < at) cr = find(CR, at);
    const end = Math.min(lf, cr);
    lines.push(bytes.toString(encoding, at, end));
    at = (cr + 1 === lf ? lf : end) + 1;
  }
  return lines;
}

async function checkText(file: SizedFile, bytes: Buffer, start: number, { encoding }: LineFormat): Promise<void> {
  const isText = (part: Buffer) => !part.includes(0) && (encoding === "latin1" || isUtf8(part));
  if (isText(bytes)) return;
  let at = 0;
  while (isText(bytes.subarray(at, lineEnd(bytes, at)))) at = lineEnd(bytes, at);
  const why = bytes.includes(0)
    ? "it has NUL bytes, as UTF-16 and compressed files do. Convert the file to plain UTF-8"
    : 'it is not UTF-8. Convert the file, or set encoding: "latin1"';
  throw await malformed(file, start + at, 0, why);
}

/** An error that names the line `linesLater` lines after the one at `offset`. Lines are counted only now. */
export async function malformed(file: SizedFile, offset: number, linesLater: number, why: string): Promise<FleetError> {
  let line = 1 + linesLater;
  let previous = 0;
  if (offset > 0) {
    for await (const chunk of createReadStream(file.path, { end: offset - 1 }) as AsyncIterable<Buffer>) {
      for (const byte of chunk) {
        if (byte === CR || (byte === LF && previous !== CR)) line++;
        previous = byte;
      }
    }
  }
  return new FleetError("MALFORMED_RECORD", `${JSON.stringify(file.path)}, line ${line}: ${why}.`);
}
