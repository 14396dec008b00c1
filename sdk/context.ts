import { FleetError } from "../core/errors.js";
import { ambient } from "./ambient.js";

export interface TaskContext {
  readonly taskId: string;
  /** From 0. */
  readonly attempt: number;
  readonly nodeId: string;
  /** Aborts on cancellation, on timeout, and when the attempt has lost its task. */
  readonly signal: AbortSignal;
  /** For the tick of a schedule: the time that it stands for, however late it runs. */
  readonly scheduledAt: Date | undefined;
  /** Says how far the task has come: `progress(3, 10, "resizing")`. It is cheap to call often. */
  readonly progress: (completed: number, total?: number, message?: string) => void;
}

/** Describes the task that is running. */
export function context(): TaskContext {
  const scope = ambient.scopes.getStore();
  if (!scope) throw new FleetError("INVALID_ARGUMENT", "context() works only inside a task.");
  return {
    taskId: scope.taskId,
    attempt: scope.attempt,
    nodeId: scope.nodeId,
    scheduledAt: scope.scheduledAtMs === undefined ? undefined : new Date(scope.scheduledAtMs),
    progress(completed, total = 0, message = "") {
      if (!Number.isFinite(completed) || !Number.isFinite(total)) {
        throw new FleetError("INVALID_ARGUMENT", "progress() takes a number, then perhaps a total and a message.");
      }
      scope.progress?.({ completed, total, message: String(message).slice(0, 500) });
    },
    get signal() {
      return scope.signal;
    },
  };
}
