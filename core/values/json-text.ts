import { quote } from "../errors.js";

const LONG_WHOLE_NUMBER = /(?:^|[\s,:[-])\d{16,}(?![\d.eE])/;
const TEXT_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|\d[\d.eE+-]*/g;

/** Parses JSON that a user wrote. A whole number that would come out with other digits, as 64-bit IDs do, is a RangeError. */
export function parseJsonExactly(text: string): unknown {
  const value: unknown = JSON.parse(text);
  if (!LONG_WHOLE_NUMBER.test(text)) return value;
  for (const [token] of text.matchAll(TEXT_OR_NUMBER)) {
    if (/^\d{16,}$/.test(token) && String(Number(token)) !== token) {
      throw new RangeError(`${quote(token)} has more digits than a number holds. Add quotes to pass it as text`);
    }
  }
  return value;
}
