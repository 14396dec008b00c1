// From a task as a caller wrote it to the record that the submit script takes. No I/O.
import type { Span } from "@opentelemetry/api";
import { methodIdentity } from "../../../core/actors/profiles.js";
import { FleetError, invalid } from "../../../core/errors.js";
import { hashId, NIL_ID, type ObjectId, parseId, putId, returnId, rowKey, type TaskId } from "../../../core/ids.js";
import { checkLimit, LIMITS } from "../../../core/limits.js";
import { checkName } from "../../../core/names.js";
import { flowExtra } from "../../../core/tasks/flow.js";
import { GATE } from "../../../core/tasks/gate.js";
import { contentId, type Identity, type IdentityArgument, taskId } from "../../../core/tasks/identity.js";
import { labelOf } from "../../../core/tasks/label.js";
import type { SealedEnv } from "../../../core/tasks/runtime-env.js";
import {
  type ArgumentSource,
  inputsOf,
  type SpecExtras,
  type StoredArgument,
  type StoredSpec,
} from "../../../core/tasks/stored-spec.js";
import { formatTraceparent, validTraceparent } from "../../../core/trace-context.js";
import { decodeValue } from "../../../core/values/codec.js";
import { blobFromProto, type StoredText, storeBlob, storeInline } from "../../../core/values/stored.js";
import { fromLiteral } from "../../../core/values/wire.js";
import type { Earlier, SessionPut, TaskSpec, Value } from "../../../proto/gen/index.js";
import { tracer } from "../../host/tracing.js";
import type { PutRecord, RowExtra, TaskRecord } from "../../store/scripts.js";
import type { MethodResolver } from "../actors.js";
import type { Release, Resolved } from "../catalog.js";
import { startTaskSpan } from "./tracing.js";

export interface PreparedTask {
  record: TaskRecord;
  resolved: Resolved;
  span?: Span;
}

/** What the tasks of one request share. */
export interface Origin {
  parent: TaskId;
  depth: number;
  tickMs: number | undefined;
  priority: number | undefined;
  traceparent: string | undefined;
  release: Release;
  /** By actor ID. */
  methods: ReadonlyMap<string, MethodResolver> | undefined;
  /** The row key of the calling task, which owns the actors that it creates. */
  owner: string | undefined;
  /** The parent task's, which they inherit. */
  runtimeEnv?: SealedEnv;
  /** The tasks before this one in the request; an error for one that was refused. */
  earlier: readonly (PreparedTask | FleetError)[];
}

const NO_SLOTS: readonly never[] = [];

export function prepareTask(spec: TaskSpec, origin: Origin): PreparedTask {
  const name = spec.function ?? "";
  const resolveMethod = spec.actorId ? origin.methods?.get(spec.actorId) : undefined;
  const resolved =
    resolveMethod?.(spec) ??
    origin.release.resolve(name, spec.returns ?? 0, withPriority(spec, origin), origin.runtimeEnv);
  const actor = resolveMethod && (spec.actorId?.toLowerCase() as TaskId);
  const { identityArgs, args, owns, holds } = prepareArguments(spec.args ?? NO_SLOTS, origin);
  const after = spec.after?.map((value, at) => referenceOf(value, origin, `after ${at}`)) ?? NO_SLOTS;
  const counter = spec.counter ?? origin.earlier.length;
  checkLimit(counter, Number.MAX_SAFE_INTEGER, "A task's counter");
  const key = spec.key || undefined;
  if (key) checkLimit(key.length, LIMITS.keyLength, "Characters in a key");

  const identity: Identity = {
    origin: key ? { key } : { parent: origin.parent, counter },
    function: actor ? methodIdentity(actor, name) : name,
    args: identityArgs,
    after,
    returns: resolved.profile.returns,
  };
  const stored: StoredSpec = [origin.parent, counter, args];
  const extras = specExtras(spec, resolved, origin, after, holds);
  const id = taskId(identity);
  const span = tracer && startTaskSpan(tracer, id, resolved.profile.function, extras);
  if (span) stored.push({ ...extras, trace: formatTraceparent(span.spanContext()) });
  else if (extras) stored.push(extras);
  const record: TaskRecord = { id, profile: resolved.id, spec: JSON.stringify(stored) };
  checkLimit(record.spec.length, LIMITS.specBytes, "Bytes of small arguments to one task");

  linkRecord(record, inputsOf(args), after, holds ?? NO_SLOTS);
  if (owns) record.owns = owns;
  if (extras?.name || key) record.label = labelOf(extras?.name, key);
  if (spec.deliver) record.watched = true;
  if (spec.transient && !key) record.transient = true;
  const extra = rowExtra(key, resolved, identity);
  if (extra) record.extra = extra;
  if (spec.urgent) record.extra = { ...record.extra, urgent: true };
  if (actor) record.extra = { ...extra, actor: rowKey(actor), caller: origin.parent.slice(-16) };
  if (resolved.profile.actor) record.extra = { ...extra, ...lifeExtra(resolved, origin) };
  return { record, resolved, span };
}

function withPriority({ function: name = "", options }: TaskSpec, { priority, release }: Origin): TaskSpec["options"] {
  if (!priority) return options;
  return { ...options, priority: options?.priority ?? release.info(name).options?.priority ?? priority };
}

function lifeExtra({ options }: Resolved, origin: Origin): RowExtra {
  const { name, detached, ownerId } = options.actor ?? {};
  if (name !== undefined || detached) return { life: true, name };
  if (!origin.owner && !ownerId) throw invalid("An actor needs a name, an owner_id, or to be detached.");
  return { life: true, creator: origin.owner ?? rowKey(parseId(ownerId ?? "", "The owner ID")) };
}

export function linkRecord(
  record: TaskRecord,
  inputs: readonly ObjectId[],
  after: readonly ObjectId[],
  holds: readonly ObjectId[],
): void {
  const count = inputs.length + after.length + holds.length;
  if (count === 0) return;
  checkLimit(count, LIMITS.referencesPerTask, "References in one task's arguments");
  record.needs = inputs.join("") + after.join("") + holds.join("");
  record.inputs = inputs.length;
  record.awaited = inputs.length + after.length;
}

export function preparePut({ index = 0, value = {} }: SessionPut, parent: TaskId): PutRecord {
  if (value.slots?.length) throw invalid("A put cannot have slots: only a task's arguments can.");
  const record: PutRecord = {
    id: putId(parent, index),
    text: value.upload ? storeBlob(blobFromProto(value.upload)) : storeInline(literalOf(value, "The value of a put")),
  };
  if (value.holds?.length) {
    checkLimit(value.holds.length, LIMITS.referencesPerTask, "References in one value");
    record.holds = value.holds.map((id) => parseId(id, "A held object's ID")).join("");
  }
  return record;
}

function prepareArguments(values: readonly Value[], origin: Origin) {
  checkLimit(values.length, LIMITS.argumentsPerTask, "Arguments to one task");
  const identityArgs: IdentityArgument[] = [];
  const args: StoredArgument[] = [];
  let owns: [ObjectId, StoredText][] | undefined;
  let holds: ObjectId[] | undefined;
  for (const value of values) {
    const what = `Argument ${args.length}`;
    let source: IdentityArgument["source"];
    let text: ArgumentSource;
    if (value.objectId !== undefined || value.earlier) {
      source = referenceOf(value, origin, what);
      text = `o${source}`;
    } else if (value.upload) {
      const blob = blobFromProto(value.upload);
      const id = contentId(blob);
      (owns ??= []).push([id, storeBlob(blob)]);
      [source, text] = [blob, `o${id}`];
    } else {
      source = literalOf(value, what);
      text = storeInline(source);
    }
    const slots = value.slots?.map((slot) => ({ path: slot.path ?? [], id: referenceOf(slot, origin, what) }));
    for (const id of value.holds ?? NO_SLOTS) (holds ??= []).push(parseId(id, "A held object's ID"));
    identityArgs.push({ source, slots: slots ?? NO_SLOTS });
    args.push(slots?.length ? [text, slots] : text);
  }
  return { identityArgs, args, owns, holds };
}

function literalOf(value: Value, what: string) {
  const literal = fromLiteral(value);
  if (!literal) throw invalid(`${what} is empty: set json, raw, cbor or another of its fields.`);
  if (literal.encoding !== "json") return literal;
  try {
    decodeValue(literal, () => undefined);
    return literal;
  } catch (error) {
    throw invalid(`${what}: ${(error as FleetError).message}`);
  }
}

function referenceOf(reference: { objectId?: string; earlier?: Earlier }, origin: Origin, what: string): ObjectId {
  if (!reference.earlier) return parseId(reference.objectId ?? "", `${what}: an object ID`);
  const { task = 0, index = 0 } = reference.earlier;
  const earlier = origin.earlier[task];
  if (earlier instanceof FleetError) throw earlier;
  if (!earlier || index >= earlier.resolved.profile.returns) {
    throw new FleetError(
      "UNKNOWN_REFERENCE",
      `${what} refers to return ${index} of task ${task}, and no earlier task of this request has it.`,
    );
  }
  return returnId(earlier.record.id, index);
}

function specExtras(
  spec: TaskSpec,
  { options }: Resolved,
  origin: Origin,
  after: readonly ObjectId[],
  holds: ObjectId[] | undefined,
): SpecExtras | undefined {
  const traceparent = spec.traceparent || origin.traceparent;
  if (!spec.key && !options.name && after.length === 0 && !holds && !traceparent && origin.depth === 0)
    return undefined;
  checkLimit(origin.depth, LIMITS.taskDepth, "Levels of tasks within tasks");
  return {
    key: spec.key || undefined,
    name: options.name ? checkName(options.name, "A task's name") : undefined,
    after: after.length > 0 ? [...after] : undefined,
    holds,
    traceparent: validTraceparent(traceparent),
    depth: origin.depth || undefined,
    tickMs: origin.tickMs,
  };
}

function rowExtra(key: string | undefined, { options, profile }: Resolved, identity: Identity): RowExtra | undefined {
  const gate = profile.function === GATE;
  const flow = flowExtra(options, profile.limits);
  if (!flow && !gate && !key && !options.nodeId && !options.spread && !options.cacheMs) return undefined;
  const extra: RowExtra = gate ? { gate } : { ...flow };
  if (key) extra.key = hashId(`key:${key}`).slice(0, 30);
  if (options.spread) extra.spread = true;
  if (options.nodeId) {
    if (!/^[0-9a-f]{8}$/.test(options.nodeId)) throw new FleetError("MALFORMED_ID", "A node ID is 8 hex digits.");
    extra.home = options.nodeId;
    if (options.strictNode) extra.strict = true;
  }
  if (options.cacheMs) {
    extra.cacheKey = hashId(
      profile.version + (profile.runtimeEnv ?? "") + taskId({ ...identity, origin: { parent: NIL_ID, counter: 0 } }),
    );
    extra.cacheMs = options.cacheMs;
  }
  return extra;
}
