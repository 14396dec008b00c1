// When a node saves up its free resources for a large request, so that a stream of small ones cannot starve it.
import { minus, plus, type Resources } from "./resources.js";

/** What running work holds, with how long it has run. */
export type Holding = readonly [ageMs: number, held: Resources];

/** A request that has waited less than this is not starving. */
export const STARVING_MS = 1000;

/**
 * What a node can hope to have free, if it starts nothing else, for a request that has waited this long. Work that has
 * run for more than half of that wait is not expected to end: it may be an actor, or be waiting for the very tasks that
 * saving up would stop. So saving never stalls a node for good, and among tasks that do end, every request gets its turn.
 */
export function attainable(unreserved: Resources, holdings: readonly Holding[], waitedMs: number): Resources {
  return holdings.reduce((left, [ageMs, held]) => (ageMs > waitedMs / 2 ? minus(left, held) : left), unreserved);
}

/** Sums holdings of about the same age, which leaves a few dozen at most. Ages are rounded up. */
export function condense(holdings: readonly Holding[]): Holding[] {
  const byAge = new Map<number, Resources>();
  for (const [ageMs, held] of holdings) {
    const rounded = 2 ** Math.ceil(Math.log2(Math.max(ageMs, STARVING_MS / 4)));
    byAge.set(rounded, plus(byAge.get(rounded) ?? {}, held));
  }
  return [...byAge];
}
