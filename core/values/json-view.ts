import { FleetError } from "../errors.js";

/** Printing digits takes more than linear time, and the gateway does it for any caller who asks. */
const MAX_BIGINT_BITS = 2 ** 20;

/** Writes a decoded value as JSON, by the mapping in docs/values.md. */
export function viewAsJson(value: unknown): string {
  if (value === undefined || value === null) return "null";
  if (typeof value === "number") {
    if (Object.is(value, -0)) return "-0";
    return Number.isFinite(value) ? String(value) : `"${value}"`;
  }
  if (typeof value === "bigint") {
    if (BigInt.asIntN(MAX_BIGINT_BITS, value) === value) return `"${value}"`;
    throw new FleetError(
      "NOT_JSON",
      `A BigInt of over ${MAX_BIGINT_BITS} bits has no JSON form. Read the value as CBOR.`,
    );
  }
  if (typeof value !== "object") return JSON.stringify(value);
  if (value instanceof Date) return Number.isNaN(value.getTime()) ? '"Invalid Date"' : `"${value.toISOString()}"`;
  if (value instanceof RegExp) return JSON.stringify(String(value));
  if (value instanceof Error) return viewAsJson({ name: value.name, message: value.message });
  if (value instanceof ArrayBuffer) return viewAsJson(new Uint8Array(value));
  if (value instanceof Uint8Array || value instanceof DataView) {
    return `"${Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString("base64")}"`;
  }
  if (Symbol.iterator in value) return `[${Array.from(value as Iterable<unknown>, viewAsJson).join(",")}]`;
  const fields = Object.entries(value).map(([key, field]) => `${JSON.stringify(key)}:${viewAsJson(field)}`);
  return `{${fields.join(",")}}`;
}
