import { hash } from "node:crypto";
import { functionId, hashId, type ObjectId, type TaskId } from "../ids.js";
import { type Encoded, sizeOf } from "../values/codec.js";
import { LETTER_OF_ENCODING } from "../values/stored.js";

/** A value known only by its checksum. */
export interface Digested {
  encoding: Encoded["encoding"];
  sha256: string;
}

export interface IdentitySlot {
  path: readonly string[];
  id: string;
}

export interface IdentityArgument {
  source: Encoded | Digested | ObjectId;
  slots: readonly IdentitySlot[];
}

/** The parts of a spec that decide its ID. */
export interface Identity {
  /** A parent and its counter, or a key that stands in for both. */
  origin: { parent: TaskId; counter: number } | { key: string };
  function: string;
  args: readonly IdentityArgument[];
  after: readonly ObjectId[];
  returns: number;
}

/** A longer value enters the encoding by its SHA-256, so its ID does not depend on how it travelled. */
export const LITERAL_BYTES = 1024;

export function taskId(identity: Identity): TaskId {
  return hashId(canonicalEncoding(identity));
}

/** Version 1 of the encoding that docs/ids.md defines. It is UTF-8 text; each field is `length:content`. */
export function canonicalEncoding({ origin, function: name, args, after, returns }: Identity): string {
  let text = "key" in origin ? `tf1K${field(origin.key)}` : `tf1P40:${origin.parent}${count(origin.counter)}`;
  text += `40:${cachedFunctionId(name)}${count(args.length)}`;
  for (const { source, slots } of args) {
    text += sourceField(source) + count(slots.length);
    for (const { path, id } of slots) text += `${count(path.length)}${path.map(field).join("")}40:${id}`;
  }
  text += count(after.length);
  for (const id of after) text += `40:${id}`;
  return text + count(returns);
}

export function digest(value: Encoded): Digested {
  return { encoding: value.encoding, sha256: hash("sha256", value.data) };
}

/** The object that a large argument becomes. Equal values share it. */
export function contentId({ encoding, sha256 }: Digested): ObjectId {
  return hashId(`tf1V${LETTER_OF_ENCODING[encoding]}64:${sha256}`);
}

function sourceField(source: IdentityArgument["source"]): string {
  if (typeof source === "string") return `O40:${source}`;
  const letter = LETTER_OF_ENCODING[source.encoding];
  if ("sha256" in source) return `D${letter}64:${source.sha256}`;
  const size = sizeOf(source);
  if (size > LITERAL_BYTES) return sourceField(digest(source));
  if (source.encoding === "json") return `V${letter}${size}:${source.data}`;
  return `V${letter}${size * 2}:${Buffer.from(source.data).toString("hex")}`;
}

function field(text: string): string {
  return `${Buffer.byteLength(text)}:${text}`;
}

function count(value: number): string {
  const digits = String(value);
  return `${digits.length}:${digits}`;
}

// Calls come in runs of a few functions, and a hash costs as much as the rest of the encoding.
const functionIds = new Map<string, string>();

function cachedFunctionId(name: string): string {
  let id = functionIds.get(name);
  if (id === undefined) {
    if (functionIds.size >= 1000) functionIds.clear();
    id = functionId(name);
    functionIds.set(name, id);
  }
  return id;
}
