import { setTimeout as sleep } from "node:timers/promises";
import { hasReason } from "../../../core/errors.js";

const RETRY_MS = 500;

/** Waits out a blob store that is away or full. Neither is any task's fault. */
export async function patiently<T>(signal: AbortSignal, action: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await action();
    } catch (error) {
      if (!hasReason(error, "UNAVAILABLE", "STORE_FULL")) throw error;
      await sleep(RETRY_MS, undefined, { signal });
    }
  }
}
