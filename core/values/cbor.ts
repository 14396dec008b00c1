import type { DecodeOptions, EncodeOptions, TagDecoder } from "cborg";
import { cborg } from "./cborg.js";
import type { Revive } from "./handle.js";
import { defineField, isPlainObject } from "./shapes.js";
import { ERROR_CLASSES, TAG, TYPED_ARRAY_TAGS } from "./tags.js";

/** CBOR's `undefined`. Every task that returns nothing makes one, which is no reason to load the library. */
const UNDEFINED = 0xf7;

const ENCODE_OPTIONS: EncodeOptions = {
  // Keys keep their order.
  mapSorter: undefined,
  typeEncoders: { number: (value) => (Object.is(value, -0) ? new (cborg().Token)(cborg().Type.float, -0) : null) },
};

/** Writes what a `Lowering` made. The bytes are the caller's own. */
export function writeCbor(lowered: unknown): Uint8Array {
  return lowered === undefined ? Uint8Array.of(UNDEFINED) : cborg().encode(lowered, ENCODE_OPTIONS);
}

/** Reads bytes from anywhere into a value that shares no memory with them. Throws if they are malformed. */
export function readCbor(data: Uint8Array, revive: Revive): unknown {
  if (data.length === 1 && data[0] === UNDEFINED) return undefined;
  const { decode, Token, Tokenizer, Type } = cborg();
  // A plain Uint8Array, because the library copies with `slice`, and a Buffer's `slice` does not copy.
  const input = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  const tokens = new Tokenizer(input, TOKEN_OPTIONS);
  const next = () => {
    const token = tokens.next();
    if (token.type !== Type.bytes) return token;
    const bytes = token.value as Uint8Array;
    // The library has one shared array for all empty byte strings.
    return new Token(Type.bytes, Buffer.from(bytes.length === 0 ? new ArrayBuffer(0) : bytes.buffer));
  };
  const tags: Record<number, TagDecoder> = Object.create(TAG_READERS);
  tags[TAG.named] = (content) => readNamed(list(content()), revive);
  return decode(input, {
    tags,
    rejectDuplicateMapKeys: true,
    tokenizer: { next, done: () => tokens.done(), pos: () => tokens.pos() },
  });
}

const TOKEN_OPTIONS: DecodeOptions = { allowBigInt: true, rejectInvalidUtf8: true };

const TAG_READERS: Record<number, TagDecoder> = {
  [TAG.dateText]: (content) => new Date(text(content())),
  [TAG.dateSeconds]: (content) => {
    // Whole seconds are scaled apart from the fraction, so that no millisecond is lost in far years.
    const seconds = number(content());
    return new Date(Math.trunc(seconds) * 1000 + Math.round((seconds % 1) * 1000));
  },
  [TAG.bigint]: (content) => magnitude(content()),
  [TAG.negativeBigint]: (content) => -1n - magnitude(content()),
  [TAG.set]: (content) => new Set(list(content())),
  [TAG.map]: (content) => new Map(content.entries()),
};
for (const [name, tag] of TYPED_ARRAY_TAGS) {
  TAG_READERS[tag] = (content) => {
    const TypedArray = Reflect.get(globalThis, name) as (new (memory: ArrayBufferLike) => unknown) | undefined;
    if (!TypedArray) throw new Error(`this version of Node.js has no ${name}`);
    return new TypedArray(bytes(content()).buffer);
  };
}

function readNamed([name, first, second, third]: unknown[], revive: Revive): unknown {
  switch (name) {
    case "Handle":
      if (!/^[0-9a-f]{40}$/.test(text(second))) throw new Error("a handle's ID is not 40 hex digits");
      return revive(text(first), text(second));
    case "String":
      if (bytes(first).length % 2 !== 0) throw new Error("UTF-16 text has an odd number of bytes");
      return bytes(first).toString("utf16le");
    case "Object":
      return Object.assign(Object.create(null), record(first));
    case "RegExp":
      return Object.assign(new RegExp(text(first), text(second)), { lastIndex: number(third) });
    case "ArrayBuffer":
      return bytes(first).buffer;
    case "DataView":
      return new DataView(bytes(first).buffer);
    case "Error":
      return readError(text(first), record(second), record(third));
    default:
      throw new Error(`tag ${TAG.named} names an unknown type, ${text(name)}`);
  }
}

function readError(className: string, hidden: object, visible: object): Error {
  const base = ERROR_CLASSES.find((known) => known.name === className);
  if (!base) throw new Error(`${className} is not a built-in error class`);
  const error: Error = Reflect.construct(Error, [], base);
  delete error.stack;
  for (const [key, field] of Object.entries(hidden)) defineField(error, key, field, false);
  for (const [key, field] of Object.entries(visible)) defineField(error, key, field, true);
  return error;
}

function magnitude(content: unknown): bigint {
  return BigInt(`0x0${bytes(content).toString("hex")}`);
}

function expecting<T>(what: string, matches: (content: unknown) => boolean): (content: unknown) => T {
  return (content) => {
    if (!matches(content)) throw new Error(`a tag holds something other than ${what}`);
    return content as T;
  };
}

const text = expecting<string>("text", (content) => typeof content === "string");
const number = expecting<number>("a number", (content) => typeof content === "number");
const list = expecting<unknown[]>("an array", Array.isArray);
const bytes = expecting<Buffer>("bytes", (content) => Buffer.isBuffer(content));
const record = expecting<object>("a map", (content) => content instanceof Object && isPlainObject(content));
