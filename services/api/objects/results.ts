// From what the store answers to the proto's Result.
import { buffer } from "node:stream/consumers";
import { failureOf } from "../../../core/failure.js";
import type { ObjectId } from "../../../core/ids.js";
import { CHUNK_BYTES } from "../../../core/limits.js";
import { type Encoded, sizeOf, toJsonText } from "../../../core/values/codec.js";
import { blobToProto, fromBytes, PROTO_ENCODING, parseStored, type StoredText } from "../../../core/values/stored.js";
import { fromLiteral, toLiteral } from "../../../core/values/wire.js";
import type { Result } from "../../../proto/gen/index.js";
import type { CallContext } from "../namespace.js";
import { awaitValue } from "./await.js";
import { missingObject } from "./missing.js";
import { readOrRebuild } from "./rebuild.js";
import type { Answer } from "./result-hub.js";

const REPLY_BYTES = 3 * CHUNK_BYTES;

export function resultOf(objectId: ObjectId, answer: Answer): Result {
  if (answer[0] === "j") return { objectId, json: answer.slice(1) };
  if (answer === "?ready") return { objectId };
  if (answer[0] === "?") return { objectId, failure: failureOf(missingObject(objectId, answer === "?gone")) };
  const stored = parseStored(answer as StoredText);
  switch (stored.kind) {
    case "inline":
      return { objectId, ...toLiteral(stored.value) };
    case "blob":
      return { objectId, large: blobToProto(stored.blob) };
    case "failure":
      return { objectId, failure: stored.failure };
  }
}

export function forCaller(value: Encoded, acceptCbor: boolean): Encoded {
  return value.encoding === "cbor" && !acceptCbor ? { encoding: "json", data: toJsonText(value) } : value;
}

/** Reads a whole object into memory, waiting for it if need be. */
export async function loadValue({ namespace, signal }: CallContext, id: ObjectId): Promise<Encoded> {
  const stored = await awaitValue(namespace, id, signal);
  if (stored.kind === "inline") return stored.value;
  return fromBytes(stored.blob.encoding, await readOrRebuild(namespace, id, stored.blob, signal, buffer));
}

/** The results of one unary reply. It holds as many values as fit, and marks the others as large. */
export class ReplyResults {
  private readonly results = new Map<ObjectId, Result>();
  private bytesLeft = REPLY_BYTES;

  constructor(private readonly acceptCbor: boolean) {}

  take(id: ObjectId, answer: Answer): void {
    const result = resultOf(id, answer);
    const value = fromLiteral(result);
    this.results.set(id, value ? this.fit(id, value) : result);
  }

  /** Brings in the blobs that fit, and returns the results in this order. */
  async finish(context: CallContext, ids: readonly ObjectId[]): Promise<Result[]> {
    for (const [objectId, { large }] of this.results) {
      if (!large?.key || (large.sizeBytes ?? 0) > this.bytesLeft) continue;
      const loaded = await loadValue(context, objectId).then(
        (value) => this.fit(objectId, value),
        (error: unknown) => ({ objectId, failure: failureOf(error) }),
      );
      this.results.set(objectId, loaded);
    }
    const sent = new Set<ObjectId>();
    return ids.map((id) => {
      const result = this.results.get(id) as Result;
      // An object that is asked for twice is sent twice, and counts twice.
      const again = sent.has(id) ? fromLiteral(result) : undefined;
      sent.add(id);
      return again ? this.fit(id, again) : result;
    });
  }

  private fit(objectId: ObjectId, stored: Encoded): Result {
    try {
      const value = forCaller(stored, this.acceptCbor);
      const sizeBytes = sizeOf(value);
      if (sizeBytes > this.bytesLeft)
        return { objectId, large: { encoding: PROTO_ENCODING[value.encoding], sizeBytes } };
      this.bytesLeft -= sizeBytes;
      return { objectId, ...toLiteral(value) };
    } catch (error) {
      return { objectId, failure: failureOf(error) };
    }
  }
}
