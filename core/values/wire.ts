import type { Value } from "../../proto/gen/index.js";
import { CHUNK_BYTES } from "../limits.js";
import type { Encoded } from "./codec.js";
import { bytesOf } from "./stored.js";

/** The fields that a proto Value and a proto Result share. */
export type Literal = Pick<Value, "json" | "raw" | "cbor">;

export function toLiteral(value: Encoded): Literal {
  if (value.encoding === "json") return { json: value.data };
  return value.encoding === "raw" ? { raw: bytesOf(value) } : { cbor: bytesOf(value) };
}

export function fromLiteral({ json, raw, cbor }: Literal): Encoded | undefined {
  if (json !== undefined) return { encoding: "json", data: json };
  if (raw !== undefined) return { encoding: "raw", data: raw };
  return cbor === undefined ? undefined : { encoding: "cbor", data: cbor };
}

export function* chunksOf(bytes: Buffer): Generator<Buffer> {
  for (let at = 0; at < bytes.length; at += CHUNK_BYTES) yield bytes.subarray(at, at + CHUNK_BYTES);
}
