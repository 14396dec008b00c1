// Checks of what users write, which types alone do not give a caller in JavaScript.
import { invalid, quote } from "./errors.js";
import { didYouMean } from "./suggest.js";

/** Returns `value` if it is a whole number in the range, and otherwise refuses it. */
export function wholeNumber(value: number, what: string, most = Number.MAX_SAFE_INTEGER, least = 1): number {
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
  throw invalid(`${what} must be a whole number ${range}, not ${typeof value === "string" ? quote(value) : value}.`);
}

/** Refuses a mistyped option, which would otherwise leave its default in force. */
export function checkOptionNames(options: object, known: readonly string[], owner: string): void {
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined) throw invalid(`${owner} has no option ${quote(unknown)}.${didYouMean(unknown, known)}`);
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
