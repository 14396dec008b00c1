import { createHash } from "node:crypto";
import { FleetError, quote } from "../../../core/errors.js";
import { type ObjectId, parseId, putId, type TaskId } from "../../../core/ids.js";
import type { Analysis, Version } from "../../../core/sequences/analysis.js";
import { fromLiteral } from "../../../core/values/wire.js";
import type { SessionPut, Value } from "../../../proto/gen/index.js";
import { sizeOfValue } from "./planning.js";

/** Up to this size, a copy in each reader's spec costs less than an object. */
const COPIED_BYTES = 256;

/** Decides how initial values reach their readers: those that are large, or that come back, are stored once, as puts. */
export class InitialValues {
  readonly puts: SessionPut[] = [];
  /** The puts that no one needs once the tasks are recorded, and so hold them. */
  readonly temporary: ObjectId[] = [];
  /** Values with slots, which only an argument may have. Every reader gets the same message. */
  readonly shared: Value[] = [];
  /** The parent of the puts. It covers their bytes, since a retried task may submit the same sequence with others. */
  readonly parent: TaskId;
  private readonly objects = new Map<Version<Value>, ObjectId>();

  constructor({ steps, results }: Analysis<Value>, run: TaskId) {
    const kept = new Set(results);
    const stored: Version<Value>[] = [];
    const hash = createHash("sha256").update(run);
    for (const version of new Set([...results, ...steps.flatMap((step) => step.reads)])) {
      const value = version.writer === undefined ? version.variable.initial?.value : undefined;
      if (!value || value.objectId !== undefined) continue;
      if (value.slots?.length) this.shared.push(value);
      else if (kept.has(version) || (sizeOfValue(value) ?? 0) > COPIED_BYTES) {
        this.puts.push({ index: stored.push(version) - 1, value });
        hash.update(`${sizeOfValue(value)}:`).update(value.upload?.sha256 ?? fromLiteral(value)?.data ?? "");
      }
    }
    this.parent = hash.digest("hex").slice(0, run.length) as TaskId;
    for (const [index, version] of stored.entries()) {
      const id = putId(this.parent, index);
      this.objects.set(version, id);
      if (!kept.has(version)) this.temporary.push(id);
    }
  }

  argumentFor(version: Version<Value>): Value {
    const objectId = this.objects.get(version);
    return objectId ? { objectId } : (version.variable.initial?.value ?? {});
  }

  /** For a kept variable that no call writes. `isOwn` is false for an object that the caller passed in. */
  resultFor(version: Version<Value>): { id: ObjectId; isOwn: boolean } {
    const { objectId, slots } = this.argumentFor(version);
    if (objectId !== undefined && !slots?.length) {
      return { id: parseId(objectId, "An object ID"), isOwn: this.objects.has(version) };
    }
    throw new FleetError(
      "INVALID_ARGUMENT",
      `Cannot keep ${quote(version.variable.name)}: its initial value has references inside, and no call writes it.`,
    );
  }
}
