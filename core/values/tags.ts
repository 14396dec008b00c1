/** The CBOR tags that values use, all from the IANA registry. */
export const TAG = {
  dateText: 0,
  dateSeconds: 1,
  bigint: 2,
  negativeBigint: 3,
  /** An array of a type's name and its parts, for what has no tag of its own. */
  named: 27,
  set: 258,
  map: 259,
} as const;

/** RFC 8746's little-endian tags, by class. */
export const TYPED_ARRAY_TAGS: ReadonlyMap<string, number> = new Map([
  ["Uint8Array", 64],
  ["Uint8ClampedArray", 68],
  ["Uint16Array", 69],
  ["Uint32Array", 70],
  ["BigUint64Array", 71],
  ["Int8Array", 72],
  ["Int16Array", 77],
  ["Int32Array", 78],
  ["BigInt64Array", 79],
  ["Float16Array", 84],
  ["Float32Array", 85],
  ["Float64Array", 86],
]);

/** The built-in error classes, the most general last. */
export const ERROR_CLASSES = [
  AggregateError,
  EvalError,
  RangeError,
  ReferenceError,
  SyntaxError,
  TypeError,
  URIError,
  Error,
] as const;
