import { tracer } from "./tracing.js";

/** How long after the grace period a process may take to put things away. */
const LAST_WORDS_MS = 1500;

/**
 * On SIGTERM or SIGINT, calls `stop` and then exits. The signal given to `stop` aborts when it must stop waiting for
 * work, in time for the process to be gone within `graceMs` even if `stop` hangs. A second signal ends the wait.
 */
export function stopOnSignal(graceMs: number, stop: (hurry: AbortSignal) => Promise<void>): void {
  const hurry = new AbortController();
  hurry.signal.addEventListener("abort", () =>
    setTimeout(() => process.exit(0), Math.min(graceMs, LAST_WORDS_MS) * 0.8),
  );
  let stopping = false;
  const onSignal = () => {
    if (stopping) return hurry.abort();
    stopping = true;
    setTimeout(() => hurry.abort(), Math.max(0, graceMs - LAST_WORDS_MS));
    stop(hurry.signal)
      .finally(() => tracer?.stop())
      .then(
        () => process.exit(0),
        (error: unknown) => {
          console.error(error);
          process.exit(1);
        },
      );
  };
  process.on("SIGTERM", onSignal).on("SIGINT", onSignal);
}
