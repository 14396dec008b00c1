import type { FleetError } from "../core/errors.js";

export const EXIT = { FAILED: 1, USAGE: 2, UNREACHABLE: 3, NOT_READY: 4 } as const;

export function exitCodeOf({ reason, taskId }: FleetError): number {
  if (taskId) return EXIT.FAILED;
  if (reason === "UNAVAILABLE") return EXIT.UNREACHABLE;
  return reason === "WAIT_TIMED_OUT" ? EXIT.NOT_READY : EXIT.FAILED;
}
