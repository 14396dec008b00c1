const LONGEST_MS = 5 * 60 * 1000;

/** The wait after attempt number `attempt` failed: it doubles each time, and `random` (0 to 1) takes off up to half. */
export function backoffMs(firstMs: number, attempt: number, random: number): number {
  const full = Math.min(firstMs * 2 ** Math.min(attempt, 40), Math.max(LONGEST_MS, firstMs));
  return Math.round(full * (1 - random / 2));
}
