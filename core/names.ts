import { FleetError, quote } from "./errors.js";
import { LIMITS } from "./limits.js";

export const DEFAULT_NAMESPACE = "default";

/** A namespace appears in Redis keys, blob paths and headers, so its alphabet is small. */
export function checkNamespace(name: string): string {
  if (/^[a-z0-9][a-z0-9_-]{0,62}$/.test(name)) return name;
  throw new FleetError(
    "INVALID_ARGUMENT",
    `The namespace ${quote(name)} is invalid: use 1 to 63 lower-case letters, digits, "-" or "_".`,
  );
}

/** A name for a function, an actor or the like: any text that prints on one line. */
export function checkName(name: unknown, what: string): string {
  if (typeof name === "string" && name.length <= LIMITS.nameLength && /^[^\p{Cc}\p{Cs}]+$/u.test(name)) return name;
  throw new FleetError(
    "INVALID_ARGUMENT",
    `${what} must be 1 to ${LIMITS.nameLength} characters with no control characters, not ${quote(String(name))}.`,
  );
}
