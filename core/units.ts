import bytes from "bytes";
import ms from "ms";
import { FleetError, quote } from "./errors.js";

/** Milliseconds, or text such as "30s". */
export type Duration = number | string;
/** Bytes, or text such as "512MB" (powers of 1024). */
export type Size = number | string;

export function parseDuration(duration: Duration, what: string): number {
  const parsed = typeof duration === "string" && duration !== "" ? ms(duration as ms.StringValue) : duration;
  return amount(parsed, duration, `${what} must be milliseconds or a duration such as "30s"`);
}

export function parseSize(size: Size, what: string): number {
  // `bytes` reads any text that starts with a digit, so "5 elephants" would pass as 5.
  const parsed = typeof size === "string" && /^[\d.]+ *([kmgtp]?b)?$/i.test(size) ? bytes.parse(size) : size;
  return amount(parsed, size, `${what} must be bytes or a size such as "512MB"`);
}

export function formatDuration(durationMs: number): string {
  return ms(Math.round(durationMs));
}

export function formatSize(sizeBytes: number): string {
  return bytes.format(sizeBytes, { decimalPlaces: 1 }) ?? `${sizeBytes}B`;
}

function amount(parsed: unknown, given: unknown, rule: string): number {
  if (typeof parsed === "number" && parsed >= 0 && parsed <= Number.MAX_SAFE_INTEGER) return Math.ceil(parsed);
  throw new FleetError("INVALID_ARGUMENT", `${rule}, not ${typeof given === "string" ? quote(given) : String(given)}.`);
}

/** Whether an environment variable turns its switch on: anything does but 0, false, no, off and nothing. */
export function isOn(text = ""): boolean {
  return !/^(0|false|no|off|)$/i.test(text);
}
