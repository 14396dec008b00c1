// A task's arguments on their way in, and its results on their way out.
import { FleetError } from "../../core/errors.js";
import { errorOf } from "../../core/failure.js";
import { belongsInBlob, checkLimit, LIMITS } from "../../core/limits.js";
import { objectOf, type StoredArgument, slotsOf, sourceOf } from "../../core/tasks/stored-spec.js";
import { decodeValue, type Encoded, encodeValue, fillSlot, sizeOf } from "../../core/values/codec.js";
import { parseStored, type StoredText, storeForward, storeInline } from "../../core/values/stored.js";
import { reviveHandle } from "../../sdk/handles.js";
import { Ref } from "../../sdk/ref.js";
import type { CachedFile, Done } from "../link/messages.js";
import { readValueFile, writeValueFile } from "./value-files.js";

/** What the tasks of one run can read: by object ID, stored texts; by SHA-256, the files of blobs. */
export interface Inputs {
  texts: Map<string, StoredText>;
  files: Record<string, CachedFile>;
}

/** Decodes anew for each use, so a task that changes its argument changes no one else's. */
export function decodeArguments(args: readonly StoredArgument[], inputs: Inputs): unknown[] {
  const valueOf = (id: string) => decode(inputs.texts.get(id) as StoredText, inputs);
  return args.map((argument) => {
    const source = sourceOf(argument);
    const id = objectOf(source);
    let value = id ? valueOf(id) : decode(source as StoredText, inputs);
    for (const slot of slotsOf(argument)) value = fillSlot(value, slot.path, valueOf(slot.id));
    return value;
  });
}

function decode(text: StoredText, inputs: Inputs): unknown {
  return decodeValue(readInput(text, inputs), reviveHandle);
}

export function readInput(text: StoredText, { files }: Inputs): Encoded {
  const stored = parseStored(text);
  if (stored.kind === "failure") throw errorOf(stored.failure);
  if (stored.kind === "inline") return stored.value;
  return readValueFile({ ...(files[stored.blob.sha256] as CachedFile), encoding: stored.blob.encoding });
}

export function encodeResults(result: unknown, returns: number): Pick<Done, "values" | "holds"> {
  if (returns > 1 && (!Array.isArray(result) || result.length !== returns)) {
    const got = Array.isArray(result) ? `an array of ${result.length}` : "no array";
    throw new FleetError("INVALID_ARGUMENT", `The function has ${returns} returns, and it returned ${got}.`);
  }
  let inlineBytes = 0;
  let holds: string | undefined;
  const values = (returns > 1 ? (result as unknown[]) : [result]).map((item, index) => {
    if (item instanceof Ref) return storeForward(item.id);
    const encoded = encodeItem(item, returns > 1 ? `result ${index}` : "the result", inlineBytes);
    if (encoded.holds) holds = (holds ?? "") + encoded.holds;
    if (typeof encoded.value === "string") inlineBytes += encoded.size;
    return encoded.value;
  });
  return { values, holds };
}

/** One result or one item of a generator. `inlineBytes` is how much its task already keeps in Redis. */
export function encodeItem(item: unknown, label: string, inlineBytes = 0) {
  const { value, holds } = encodeValue(item, label, false);
  const size = sizeOf(value);
  checkLimit(size, LIMITS.objectBytes, "Bytes in one result");
  checkLimit(holds.length, LIMITS.referencesPerTask, "References in one result");
  const stored = belongsInBlob(size, inlineBytes) ? writeValueFile(value) : storeInline(value);
  return { value: stored, size, holds: holds.length > 0 ? holds.join("") : undefined };
}
