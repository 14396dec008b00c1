import { type Duration, parseDuration } from "../core/units.js";

const ADVICE = Symbol.for("taskfleet.retry");

/** Marks an error so that throwing it fails the task at once, whatever its `retries`. */
export function doNotRetry<E extends Error>(error: E): E {
  return Object.defineProperty(error, ADVICE, { value: false, configurable: true });
}

/** Marks an error so that the task's next retry comes after `delay`, in place of the backoff. */
export function retryAfter<E extends Error>(error: E, delay: Duration): E {
  return Object.defineProperty(error, ADVICE, { value: parseDuration(delay, "The delay"), configurable: true });
}

export function retryAdviceOf(error: unknown): false | number | undefined {
  return (error as { [ADVICE]?: false | number } | undefined)?.[ADVICE];
}
