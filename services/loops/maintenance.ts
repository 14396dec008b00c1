import type { Loop } from "./loop.js";

const ROUND_MS = 500;

/** Expires leases, fires timers and resumes abandoned chores. */
export const maintenance: Loop = async ({ store, bell, signal }) => {
  let wakeAt = Number.POSITIVE_INFINITY;
  const unsubscribe = await store.overhear<number>("timer", {
    message: (dueInMs) => performance.now() + dueInMs < wakeAt && bell.ring(),
  });
  signal.addEventListener("abort", unsubscribe);
  return async () => {
    wakeAt = Number.POSITIVE_INFINITY;
    const { nextTimerMs = ROUND_MS, chores } = await store.run("maintain", {});
    const sleepMs = chores ? 0 : Math.min(nextTimerMs, ROUND_MS);
    wakeAt = performance.now() + sleepMs;
    return sleepMs;
  };
};
