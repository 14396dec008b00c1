// From a call in JavaScript to a task spec and its ID.

import { methodIdentity } from "../../core/actors/profiles.js";
import type { ObjectId, TaskId } from "../../core/ids.js";
import { CHUNK_BYTES, checkLimit, LIMITS } from "../../core/limits.js";
import { type IdentityArgument, LITERAL_BYTES, taskId } from "../../core/tasks/identity.js";
import { type Encoded, type EncodedValue, encodeValue, sizeOf } from "../../core/values/codec.js";
import { toLiteral } from "../../core/values/wire.js";
import type { TaskOptions, TaskSpec, Value } from "../../proto/gen/index.js";
import { activeTraceparent } from "../active-span.js";

/** What all calls of one function, with one set of options, have in common. */
export interface Call {
  function: string;
  returns: number;
  /** With it, `function` is a method of this actor. */
  actorId?: string;
  key?: string;
  transient?: boolean;
  options?: TaskOptions;
}

/** The values of one task or put, ready to travel. */
export class Cargo {
  /** What the message will weigh. */
  bytes = 0;
  /** Values to upload first, each with the place where its Blob then goes. */
  uploads: [Value, Encoded][] | undefined;

  load({ value, slots, holds }: EncodedValue): Value {
    const size = sizeOf(value);
    checkLimit(size, LIMITS.objectBytes, "Bytes in one value");
    const travelsAlone = size > CHUNK_BYTES || (size > LITERAL_BYTES && this.bytes > 4 * CHUNK_BYTES);
    const wire: Value = travelsAlone ? {} : toLiteral(value);
    if (travelsAlone) (this.uploads ??= []).push([wire, value]);
    else this.bytes += size;
    if (slots.length > 0) wire.slots = slots.map(({ path, id }) => ({ path, objectId: id }));
    if (holds.length > 0) wire.holds = [...holds];
    this.bytes += 8 + 56 * (slots.length + holds.length);
    return wire;
  }
}

const NONE: readonly never[] = [];

export function encodeArgument(value: unknown, label: string): EncodedValue {
  const encoded = encodeValue(value, label, true);
  // The call returns before a large Buffer is sent, and the caller is free to change it then.
  if (encoded.value.encoding === "raw" && encoded.value.data.length > LIMITS.inlineBytes) {
    encoded.value = { encoding: "raw", data: Buffer.from(encoded.value.data) };
  }
  return encoded;
}

/** The object's ID, if the argument is a Ref and nothing else. */
export function wholeReference({ slots }: EncodedValue): ObjectId | undefined {
  return slots[0]?.path.length === 0 ? (slots[0].id as ObjectId) : undefined;
}

/** Refuses what cannot be encoded. The ID is the one that the gateway will compute. */
export function buildSpec(call: Call, values: readonly unknown[], parent: TaskId, counter: number) {
  checkLimit(values.length, LIMITS.argumentsPerTask, "Arguments to one task");
  const cargo = new Cargo();
  const args: Value[] = [];
  const identityArgs: IdentityArgument[] = [];
  for (let at = 0; at < values.length; at++) {
    const encoded = encodeArgument(values[at], `argument ${at}`);
    const whole = wholeReference(encoded);
    args.push(whole ? { objectId: whole } : cargo.load(encoded));
    identityArgs.push(whole ? { source: whole, slots: NONE } : { source: encoded.value, slots: encoded.slots });
  }
  checkLimit(cargo.bytes, LIMITS.messageBytes / 2, "Bytes of small arguments to one task");
  const { function: name, returns, key, options, transient, actorId } = call;
  const origin = key ? { key } : { parent, counter };
  const id = taskId({
    origin,
    function: actorId ? methodIdentity(actorId, name) : name,
    args: identityArgs,
    after: NONE,
    returns,
  });
  const spec: TaskSpec = { function: name, args, returns, counter };
  if (actorId) spec.actorId = actorId;
  if (key) spec.key = key;
  if (options) spec.options = options;
  if (transient) spec.transient = true;
  const traceparent = activeTraceparent();
  if (traceparent) spec.traceparent = traceparent;
  return { id, spec, cargo };
}
