import { types } from "node:util";
import { FleetError } from "../errors.js";
import { handleOf } from "../values/handle.js";
import { classOf, isPlainObject, MAX_DEPTH } from "../values/shapes.js";

/** Stands for a key: equal keys have the same ID in every process, and IDs sort as their keys do. */
export type KeyId = string | number;

const SPELLED = "\uffff";
const END = "\0";
const FNV_PRIME = 0x01000193;
const bits = new DataView(new ArrayBuffer(8));

/**
 * Keys are equal when their contents are. The order of an object's fields, a Map or a Set does not count; 0 is -0,
 * and NaN is NaN. Numbers and strings, the usual keys, are their own IDs.
 */
export function keyId(key: unknown): KeyId {
  if (typeof key === "string" ? key.charCodeAt(0) !== 0xffff : typeof key === "number" && !Number.isNaN(key)) {
    return key as KeyId;
  }
  return SPELLED + spell(key, 0);
}

/** Numbers first, then strings by UTF-16 code unit, then the rest by kind. Arrays compare item by item. */
export function compareIds(a: KeyId, b: KeyId): number {
  if (typeof a !== typeof b) return typeof a === "number" ? -1 : 1;
  return a < b ? -1 : a === b ? 0 : 1;
}

/** FNV-1a with MurmurHash3's finaliser. Checkpoints depend on it: a change would move keys away from their state. */
export function hashKey(id: KeyId, seed = 0x811c9dc5 | 0): number {
  let hash = seed;
  if (typeof id === "string") {
    for (let at = 0; at < id.length; at++) hash = Math.imul(hash ^ id.charCodeAt(at), FNV_PRIME);
  } else {
    bits.setFloat64(0, id + 0);
    for (let at = 0; at < 8; at += 2) hash = Math.imul(hash ^ bits.getUint16(at), FNV_PRIME);
  }
  return mix(hash) >>> 0;
}

/** Lets every bit affect every other. */
export function mix(hash: number): number {
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return hash ^ (hash >>> 16);
}

/** A letter for the kind, then the contents. No spelling is the start of another, so lists of them sort item by item. */
function spell(key: unknown, depth: number): string {
  switch (typeof key) {
    case "number":
      return `a${spellNumber(key)}`;
    case "string":
      return `b${spellText(key)}`;
    case "bigint":
      return `c${spellBigint(key)}`;
    case "boolean":
      return key ? "e" : "d";
    case "undefined":
      return "z";
    case "object":
      return key === null ? "y" : spellObject(key, depth + 1);
    default:
      throw unusable(`it is a ${typeof key}`);
  }
}

function spellObject(key: object, depth: number): string {
  if (depth > MAX_DEPTH) throw unusable("it contains itself, or is nested too deeply");
  const each = (items: Iterable<unknown>) => Array.from(items, (item) => spell(item, depth));
  const handle = handleOf(key);
  if (handle) return `f${spellText(handle.id)}`;
  if (Array.isArray(key)) return `g${each(key).join("")}${END}`;
  if (isPlainObject(key)) return `h${spellFields(Object.entries(key), depth)}`;
  if (types.isDate(key)) return `i${spellNumber(key.getTime())}`;
  if (types.isMap(key)) return `j${spellFields(key, depth)}`;
  if (types.isSet(key)) return `k${each(key).sort().join("")}${END}`;
  if (types.isRegExp(key)) return `l${spellText(String(key))}`;
  if (types.isNativeError(key)) return `m${spellText(key.name)}${spellText(key.message)}`;
  if (types.isArrayBuffer(key)) return spellObject(new DataView(key), depth);
  if (ArrayBuffer.isView(key)) {
    const bytes = Buffer.from(key.buffer, key.byteOffset, key.byteLength).toString("latin1");
    return `n${spellText(types.isUint8Array(key) ? "" : (classOf(key) ?? ""))}${spellText(bytes)}`;
  }
  throw unusable(`it is an instance of ${classOf(key) ?? "a class"}. Use plain data`);
}

function spellFields(fields: Iterable<[unknown, unknown]>, depth: number): string {
  const spelled = Array.from(fields, ([name, value]) => spell(name, depth) + spell(value, depth));
  return spelled.sort().join("") + END;
}

function spellText(text: string): string {
  return `${text.replaceAll("\0", "\0\x01")}\0\0`;
}

/** IEEE 754 bits sort as their numbers do once positive numbers have the sign bit set, and negative ones are inverted. */
function spellNumber(number: number): string {
  if (Number.isNaN(number)) return "\xff".repeat(8);
  bits.setFloat64(0, -Math.abs(number));
  let spelled = "";
  for (let at = 0; at < 8; at++) spelled += String.fromCharCode(bits.getUint8(at) ^ (number < 0 ? 0xff : 0));
  return spelled;
}

function spellBigint(number: bigint): string {
  const digits = (number < 0n ? -number : number).toString(16).length;
  const offset = number < 0n ? 16n ** BigInt(digits) + number : number;
  return spellNumber(number < 0n ? -digits : digits) + offset.toString(16).padStart(digits, "0");
}

function unusable(why: string): FleetError {
  return new FleetError("UNENCODABLE_VALUE", `A value cannot be used as a key: ${why}.`);
}
