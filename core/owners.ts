import { FleetError } from "./errors.js";

/** How long a silent client keeps what it owns. Long, because a client cannot renew while its event loop is busy. */
export const OWNER_LEASE_MS = 60_000;

export function checkOwnerLease(leaseMs: number): number {
  if (leaseMs >= 1000 && leaseMs <= 3_600_000) return leaseMs;
  throw new FleetError("INVALID_ARGUMENT", `An owner's lease must last from 1 second to 1 hour, not ${leaseMs} ms.`);
}
