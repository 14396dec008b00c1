import { FleetError, messageOf, quote } from "../errors.js";
import { readCbor, writeCbor } from "./cbor.js";
import type { Revive } from "./handle.js";
import { viewAsJson } from "./json-view.js";
import { Lowering } from "./lowering.js";
import { isPlainJson } from "./shapes.js";
import type { Slot } from "./slots.js";

export { HANDLE, type Handle } from "./handle.js";
export { fillSlot } from "./slots.js";

export type Encoded = { encoding: "json"; data: string } | { encoding: "raw" | "cbor"; data: Uint8Array };

export interface EncodedValue {
  value: Encoded;
  /** Where Refs stood whose values must be filled in. */
  slots: readonly Slot[];
  /** The IDs of the Refs that the value carries as Refs, each once. */
  holds: readonly string[];
}

/** Raw bytes up to this size are copied, both ways. Larger ones are shared. */
const MAX_COPIED_BYTES = 64 * 1024;

const NONE: readonly never[] = Object.freeze([]);

/**
 * Encodes a value exactly, or refuses it with a path that starts at `label`. With `slots`, a handle that stands for
 * its value becomes null and a slot. The result shares no memory with `value`, unless that is a Buffer over 64 KiB.
 */
export function encodeValue(value: unknown, label: string, slots: boolean): EncodedValue {
  if (isPlainJson(value)) return { value: asJson(value, label), slots: NONE, holds: NONE };
  if (Buffer.isBuffer(value)) return { value: { encoding: "raw", data: rawBytes(value) }, slots: NONE, holds: NONE };
  const lowering = new Lowering(label, slots);
  const lowered = lowering.lower(value);
  return {
    value: lowering.isJson ? asJson(lowered, label) : { encoding: "cbor", data: writeCbor(lowered) },
    slots: lowering.slots.length === 0 ? NONE : lowering.slots,
    holds: lowering.holds.size === 0 ? NONE : [...lowering.holds],
  };
}

/** Decodes bytes from anywhere. The result shares no memory with them, unless they are raw and over 64 KiB. */
export function decodeValue(value: Encoded, revive: Revive): unknown {
  try {
    if (value.encoding === "json") return JSON.parse(value.data);
    return value.encoding === "raw" ? rawBytes(value.data) : readCbor(value.data, revive);
  } catch (cause) {
    if (cause instanceof FleetError) throw cause;
    const message = `The value is not valid ${value.encoding.toUpperCase()}: ${quote(messageOf(cause))}.`;
    throw new FleetError("INVALID_ARGUMENT", message, { cause });
  }
}

/** The value as JSON text, by the mapping in docs/values.md. */
export function toJsonText(value: Encoded): string {
  if (value.encoding === "json") return value.data;
  const decoded = decodeValue(value, (kind, id) => ({ [kind]: id }));
  try {
    return viewAsJson(decoded);
  } catch (cause) {
    if (!(cause instanceof RangeError || (cause as NodeJS.ErrnoException).code === "ERR_STRING_TOO_LONG")) throw cause;
    throw new FleetError("NOT_JSON", "The value is too large or too deep for JSON. Read it as it is stored.", {
      cause,
    });
  }
}

/** The encoded size in bytes. */
export function sizeOf(value: Encoded): number {
  return Buffer.byteLength(value.data);
}

function asJson(value: unknown, label: string): Encoded {
  try {
    return { encoding: "json", data: JSON.stringify(value) };
  } catch (cause) {
    if (!(cause instanceof RangeError)) throw cause;
    const message = `Cannot encode ${label}: its JSON is longer than a string can be. Split it, or send a Buffer.`;
    throw new FleetError("LIMIT_EXCEEDED", message, { cause });
  }
}

function rawBytes(bytes: Uint8Array): Buffer {
  return bytes.length > MAX_COPIED_BYTES
    ? Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
    : Buffer.from(bytes);
}
