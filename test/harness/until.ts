import { setTimeout as sleep } from "node:timers/promises";

/** Waits until `check` gives something truthy, and returns it. An error counts as "not yet", until the time is up. */
export async function until<T>(what: string, check: () => T | Promise<T>, timeoutMs = 20_000): Promise<NonNullable<T>> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    let cause: unknown;
    try {
      const value = await check();
      if (value) return value;
    } catch (error) {
      cause = error;
    }
    if (Date.now() > deadline)
      throw new Error(`Timed out waiting until ${what}. ${cause instanceof Error ? cause.message : ""}`);
    await sleep(20);
  }
}
