import type { ObjectId, TaskId } from "../ids.js";
import type { StoredText } from "../values/stored.js";
import type { IdentitySlot } from "./identity.js";

/** A value's stored text, or `o` and the ID of the object to take it from. */
export type ArgumentSource = StoredText | `o${string}`;
export type StoredArgument = ArgumentSource | [ArgumentSource, readonly IdentitySlot[]];

/** The parts of a spec that few tasks have. */
export interface SpecExtras {
  key?: string;
  name?: string;
  after?: ObjectId[];
  holds?: ObjectId[];
  /** The caller's span. */
  traceparent?: string;
  /** The task's own span, as a `traceparent`, if the server that took it was tracing. */
  trace?: string;
  /** How many ancestors it has among tasks. */
  depth?: number;
  /** The time of the schedule's tick that it is. */
  tickMs?: number;
  /** It computes a lost result of this task again, under that task's ID. */
  rebuilds?: TaskId;
}

/** What is particular to one task; its function and options are in its profile. Stored as JSON that Lua never reads. */
export type StoredSpec = [parent: TaskId, counter: number, args: StoredArgument[], extras?: SpecExtras];

export function parseSpec(text: string): StoredSpec {
  return JSON.parse(text) as StoredSpec;
}

export function sourceOf(argument: StoredArgument): ArgumentSource {
  return typeof argument === "string" ? argument : argument[0];
}

export function slotsOf(argument: StoredArgument): readonly IdentitySlot[] {
  return typeof argument === "string" ? [] : argument[1];
}

export function objectOf(source: ArgumentSource): ObjectId | undefined {
  return source[0] === "o" ? (source.slice(1) as ObjectId) : undefined;
}

/** The objects whose values the task needs, each once. */
export function inputsOf(args: readonly StoredArgument[]): ObjectId[] {
  let inputs: Set<ObjectId> | undefined;
  for (const argument of args) {
    const id = objectOf(sourceOf(argument));
    if (id !== undefined) (inputs ??= new Set()).add(id);
    if (typeof argument !== "string") for (const slot of argument[1]) (inputs ??= new Set()).add(slot.id as ObjectId);
  }
  return inputs ? [...inputs] : [];
}
