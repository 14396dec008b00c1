import { FleetError } from "../core/errors.js";
import { ambient } from "./ambient.js";

export interface TaskContext {
  readonly taskId: string;
  /** From 0. */
  readonly attempt: number;
  readonly nodeId: string;
  /** Aborts on cancellation, on timeout, and when the attempt has lost its task. */
  readonly signal: AbortSignal;
}

/** Describes the task that is running. */
export function context(): TaskContext {
  const scope = ambient.scopes.getStore();
  if (!scope) throw new FleetError("INVALID_ARGUMENT", "context() works only inside a task.");
  return {
    taskId: scope.taskId,
    attempt: scope.attempt,
    nodeId: scope.nodeId,
    get signal() {
      return scope.signal;
    },
  };
}
