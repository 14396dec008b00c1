const LONGEST_MS = 10_000;

/**
 * Calls `underway` when the event loop has been idle for `idleMs` from now: by then a task that begins with a request has
 * sent it, however busy or cold this process was. Returns the function that cancels it.
 */
export function afterIdle(idleMs: number, underway: () => void): () => void {
  const [startedAt, idleBefore] = [performance.now(), performance.nodeTiming.idleTime];
  const check = () => {
    const leftMs = idleMs - (performance.nodeTiming.idleTime - idleBefore);
    if (leftMs <= 0 || performance.now() - startedAt >= LONGEST_MS) underway();
    else timer = setTimeout(check, Math.max(leftMs, 5));
  };
  let timer = setTimeout(check, idleMs);
  return () => clearTimeout(timer);
}
