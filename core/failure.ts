import { inspect } from "node:util";
import type { Failure, Thrown } from "../proto/gen/index.js";
import { FleetError, isReason, messageOf } from "./errors.js";
import { decodeValue, encodeValue } from "./values/codec.js";

const MAX_MESSAGE = 4000;
const MAX_STACK = 8000;
const MAX_CBOR_BYTES = 16 * 1024;

/** A failure as the error that callers see. */
export function errorOf({ reason = "", message = "", taskId, thrown }: Failure): FleetError {
  return new FleetError(isReason(reason) ? reason : "INTERNAL", message, { taskId, cause: thrown && revive(thrown) });
}

/** A refusal, or an unexpected error, as data. */
export function failureOf(error: unknown): Failure {
  if (!(error instanceof FleetError)) return { reason: "INTERNAL", message: clip(messageOf(error), MAX_MESSAGE) };
  const thrown = error.cause === undefined ? undefined : describeThrown(error.cause);
  return { reason: error.reason, message: clip(error.message, MAX_MESSAGE), taskId: error.taskId, thrown };
}

/** The failure of a task whose function threw. */
export function thrownFailure(error: unknown, functionName: string, taskId: string): Failure {
  // A parent that lets its child's error through reports where it began, however deep the nesting.
  if (error instanceof FleetError && error.taskId !== undefined) return failureOf(error);
  const thrown = describeThrown(error);
  const message = `Task ${functionName} (${taskId}) threw ${thrown.name}: ${thrown.message}`;
  return { reason: "TASK_FAILED", message, taskId, thrown };
}

/** The failure of a task that depends on a failed one. */
export function inheritFailure(origin: Failure): Failure {
  const reason = origin.reason === "TASK_CANCELLED" ? origin.reason : "DEPENDENCY_FAILED";
  return { ...origin, reason, message: `A task that this one depends on has no result. ${origin.message}` };
}

/** The failure of a call to an actor whose life has ended like this. */
export function actorDeath(life: Failure): Failure {
  const how = life.message?.replace(/^Task /, "Actor ").replace(/ was cancelled\.$/, " was killed.");
  return { ...life, reason: "ACTOR_DIED", message: `The actor is dead. ${how}` };
}

function describeThrown(error: unknown): Thrown {
  if (!(error instanceof Error)) {
    return { name: "a value", message: clip(typeof error === "string" ? error : inspect(error), MAX_MESSAGE) };
  }
  return {
    name: clip(String(error.name), 200),
    message: clip(String(error.message), MAX_MESSAGE),
    stack: clip(String(error.stack), MAX_STACK),
    cbor: encodeWhole(error),
  };
}

/** An error may carry what cannot be encoded, such as a socket; its name, message and stack still arrive. */
function encodeWhole(error: Error): Buffer | undefined {
  try {
    const { value } = encodeValue(error, "error", false);
    return value.encoding === "cbor" && value.data.length <= MAX_CBOR_BYTES ? Buffer.from(value.data) : undefined;
  } catch {
    return undefined;
  }
}

function revive({ name, message, stack, cbor }: Thrown): unknown {
  if (cbor?.length) return decodeValue({ encoding: "cbor", data: cbor }, (_kind, id) => id);
  return stack === undefined ? message : Object.assign(new Error(message), { name, stack });
}

function clip(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length)}…` : text;
}
