/** The gRPC status codes that taskfleet uses. */
export const Code = {
  CANCELLED: 1,
  UNKNOWN: 2,
  INVALID_ARGUMENT: 3,
  DEADLINE_EXCEEDED: 4,
  NOT_FOUND: 5,
  ALREADY_EXISTS: 6,
  PERMISSION_DENIED: 7,
  RESOURCE_EXHAUSTED: 8,
  FAILED_PRECONDITION: 9,
  ABORTED: 10,
  OUT_OF_RANGE: 11,
  INTERNAL: 13,
  UNAVAILABLE: 14,
  DATA_LOSS: 15,
  UNAUTHENTICATED: 16,
} as const;

/** Every reason, with the gRPC code that carries it. Reasons are part of the public API. */
export const CODE_OF_REASON = {
  INVALID_ARGUMENT: Code.INVALID_ARGUMENT,
  MALFORMED_ID: Code.INVALID_ARGUMENT,
  AMBIGUOUS_ID: Code.INVALID_ARGUMENT,
  UNENCODABLE_VALUE: Code.INVALID_ARGUMENT,
  LIMIT_EXCEEDED: Code.INVALID_ARGUMENT,
  BROKEN_MODULE: Code.INVALID_ARGUMENT,
  MALFORMED_RECORD: Code.INVALID_ARGUMENT,
  PLAN_DOES_NOT_FIT: Code.FAILED_PRECONDITION,
  FUNCTION_NOT_DEPLOYED: Code.NOT_FOUND,
  UNKNOWN_REFERENCE: Code.NOT_FOUND,
  NOT_FOUND: Code.NOT_FOUND,
  OBJECT_EXPIRED: Code.NOT_FOUND,
  ALREADY_EXISTS: Code.ALREADY_EXISTS,
  CURSOR_TOO_OLD: Code.OUT_OF_RANGE,
  NOT_JSON: Code.FAILED_PRECONDITION,

  TASK_FAILED: Code.UNKNOWN,
  TASK_TIMED_OUT: Code.ABORTED,
  DEADLINE_MISSED: Code.ABORTED,
  TASK_CRASHED: Code.ABORTED,
  TASK_CANCELLED: Code.CANCELLED,
  DEPENDENCY_FAILED: Code.FAILED_PRECONDITION,
  STREAM_RESTARTED: Code.ABORTED,
  STALE_ATTEMPT: Code.ABORTED,
  ENVIRONMENT_FAILED: Code.FAILED_PRECONDITION,
  GROUP_REMOVED: Code.FAILED_PRECONDITION,
  ACTOR_DIED: Code.ABORTED,
  OBJECT_LOST: Code.DATA_LOSS,

  WAIT_TIMED_OUT: Code.DEADLINE_EXCEEDED,
  ABORTED: Code.CANCELLED,
  STORE_FULL: Code.RESOURCE_EXHAUSTED,
  OVERLOADED: Code.RESOURCE_EXHAUSTED,
  UNAVAILABLE: Code.UNAVAILABLE,
  UNAUTHENTICATED: Code.UNAUTHENTICATED,
  PERMISSION_DENIED: Code.PERMISSION_DENIED,
  BAD_CONFIGURATION: Code.FAILED_PRECONDITION,
  NEWER_FORMAT: Code.FAILED_PRECONDITION,
  INTERNAL: Code.INTERNAL,
} as const;

export type Reason = keyof typeof CODE_OF_REASON;

export interface FleetErrorOptions {
  cause?: unknown;
  /** The task where the failure began. */
  taskId?: string | undefined;
}

/** The one error class. Branch on `reason`; a task's own error is the `cause`. */
export class FleetError extends Error {
  override readonly name = "FleetError";
  readonly reason: Reason;
  /** The task where the failure began, if a task failed. */
  readonly taskId: string | undefined;

  constructor(reason: Reason, message: string, options: FleetErrorOptions = {}) {
    super(message, options.cause === undefined ? undefined : { cause: options.cause });
    this.reason = reason;
    this.taskId = options.taskId;
  }
}

export function invalid(message: string): FleetError {
  return new FleetError("INVALID_ARGUMENT", message);
}

export function isReason(text: string): text is Reason {
  return Object.hasOwn(CODE_OF_REASON, text);
}

export function hasReason(error: unknown, ...reasons: Reason[]): error is FleetError {
  return error instanceof FleetError && reasons.includes(error.reason);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Users' text as it appears inside a message: short, quoted, with control characters escaped. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 120 ? `${text.slice(0, 120)}…` : text);
}
