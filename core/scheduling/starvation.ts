const FIRST_MS = 1000;

/**
 * Whether a node should now save up its free resources for a large request that has waited this long. It does so for
 * half of the time, in spells that double: long enough, in the end, for any running task to finish, and yet never
 * stopping for good the small tasks that the running ones may be waiting for.
 */
export function shouldSaveUp(waitedMs: number): boolean {
  if (waitedMs < FIRST_MS) return false;
  const spellStart = FIRST_MS * 2 ** Math.floor(Math.log2(waitedMs / FIRST_MS));
  return waitedMs < 4 * FIRST_MS || waitedMs < spellStart * 1.5;
}
