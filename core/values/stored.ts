// A value as Redis holds it: UTF-8 text whose first letter says what follows.
//   j JSON text            r, c base64 of raw bytes or CBOR
//   b a blob: key (32 hex), SHA-256 (64 hex), the encoding's letter, size
//   f the ID of the object that this one stands for; the store resolves it, so readers never see one
//   e a failure, as JSON   d the same, inherited from the task that it names   a the same, from a dead actor
import type { Blob, Encoding, Failure } from "../../proto/gen/index.js";
import { FleetError } from "../errors.js";
import { actorDeath, inheritFailure } from "../failure.js";
import { checkLimit, LIMITS } from "../limits.js";
import type { Encoded } from "./codec.js";

export type StoredText = string & { readonly brand: "StoredText" };
type EncodingName = Encoded["encoding"];

export interface BlobPointer {
  key: string;
  sha256: string;
  encoding: EncodingName;
  sizeBytes: number;
}

export type Stored =
  { kind: "inline"; value: Encoded } | { kind: "blob"; blob: BlobPointer } | { kind: "failure"; failure: Failure };

export const LETTER_OF_ENCODING = { json: "j", raw: "r", cbor: "c" } as const;
const ENCODING_OF_LETTER: Record<string, EncodingName> = { j: "json", r: "raw", c: "cbor" };

export const PROTO_ENCODING = { json: "ENCODING_JSON", raw: "ENCODING_RAW", cbor: "ENCODING_CBOR" } as const;

export function encodingFromProto(encoding: Encoding | undefined): EncodingName {
  if (encoding === "ENCODING_JSON") return "json";
  return encoding === "ENCODING_CBOR" ? "cbor" : "raw";
}

export function storeInline(value: Encoded): StoredText {
  const body = value.encoding === "json" ? value.data : bytesOf(value).toString("base64");
  return (LETTER_OF_ENCODING[value.encoding] + body) as StoredText;
}

export function storeBlob({ key, sha256, encoding, sizeBytes }: BlobPointer): StoredText {
  return `b${key}${sha256}${LETTER_OF_ENCODING[encoding]}${sizeBytes}` as StoredText;
}

export function storeForward(objectId: string): StoredText {
  return `f${objectId}` as StoredText;
}

export function storeFailure({ thrown, ...failure }: Failure): StoredText {
  const text = JSON.stringify({ ...failure, thrown: thrown && { ...thrown, cbor: thrown.cbor?.toString("base64") } });
  return `e${text}` as StoredText;
}

export function parseStored(text: StoredText): Stored {
  switch (text[0]) {
    case "j":
      return { kind: "inline", value: { encoding: "json", data: text.slice(1) } };
    case "r":
      return { kind: "inline", value: { encoding: "raw", data: Buffer.from(text.slice(1), "base64") } };
    case "c":
      return { kind: "inline", value: { encoding: "cbor", data: Buffer.from(text.slice(1), "base64") } };
    case "b":
      return { kind: "blob", blob: parseBlob(text) };
    case "e":
    case "d":
    case "a":
      return { kind: "failure", failure: parseFailure(text) };
    default:
      throw new FleetError("NEWER_FORMAT", "A stored value has a form that this version does not know. Upgrade.");
  }
}

export function isBlob(text: StoredText): boolean {
  return text[0] === "b";
}

export function parseBlob(text: StoredText): BlobPointer {
  const encoding = ENCODING_OF_LETTER[text.charAt(97)] ?? "raw";
  return { key: text.slice(1, 33), sha256: text.slice(33, 97), encoding, sizeBytes: Number(text.slice(98)) };
}

export function parseFailure(text: StoredText): Failure {
  const failure = JSON.parse(text.slice(1)) as Failure;
  const cbor: unknown = failure.thrown?.cbor;
  if (failure.thrown && typeof cbor === "string") failure.thrown.cbor = Buffer.from(cbor, "base64");
  if (text[0] === "a") return actorDeath(failure);
  return text[0] === "d" ? inheritFailure(failure) : failure;
}

/** A view of the value's bytes, copied only if the value is text. */
export function bytesOf({ data }: Encoded): Buffer {
  return typeof data === "string" ? Buffer.from(data) : Buffer.from(data.buffer, data.byteOffset, data.byteLength);
}

export function fromBytes(encoding: EncodingName, bytes: Buffer): Encoded {
  return encoding === "json" ? { encoding, data: bytes.toString() } : { encoding, data: bytes };
}

export function blobToProto({ encoding, ...blob }: BlobPointer): Blob {
  return { ...blob, encoding: PROTO_ENCODING[encoding] };
}

export function blobFromProto({ key = "", sha256 = "", sizeBytes = 0, encoding }: Blob): BlobPointer {
  if (!/^[0-9a-f]{32}$/.test(key) || !/^[0-9a-f]{64}$/.test(sha256)) {
    throw new FleetError("INVALID_ARGUMENT", "A blob must be passed on exactly as Upload returned it.");
  }
  checkLimit(sizeBytes, LIMITS.objectBytes, "Bytes in one object");
  return { key, sha256, sizeBytes, encoding: encodingFromProto(encoding) };
}
