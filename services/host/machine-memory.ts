import { totalmem } from "node:os";

/** In bytes: the container's limit, if that is less than the machine has. */
export function machineMemory(): number {
  return Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
}
