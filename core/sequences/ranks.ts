import type { Analysis, Step } from "./analysis.js";
import { estimateCosts, type FleetView } from "./costs.js";

/** A call's rank is the longest path from its start to the end: its cost, plus the most of any edge and successor. */
export function ranksOf<V>(
  steps: readonly Step<V>[],
  cost: (call: number) => number,
  edgeCost: (from: number, to: number) => number,
): Float64Array {
  const ranks = new Float64Array(steps.length);
  for (let call = steps.length - 1; call >= 0; call--) {
    const rank = (ranks[call] ?? 0) + cost(call);
    ranks[call] = rank;
    for (const from of steps[call]?.predecessors ?? [])
      ranks[from] = Math.max(ranks[from] ?? 0, rank + edgeCost(from, call));
  }
  return ranks;
}

/** Ranks by duration alone, which need no mapping and no nodes. */
export function durationRanks<V>(analysis: Analysis<V>, fleet: FleetView<V>): Float64Array {
  const costs = estimateCosts(analysis, fleet);
  return ranksOf(
    analysis.steps,
    (call) => costs.durationMs(call),
    () => 0,
  );
}

/** Calls of equal rank keep their order, so none comes before a predecessor. */
export function byFallingRank(calls: Iterable<number>, ranks: Float64Array): number[] {
  return [...calls].sort((a, b) => (ranks[b] ?? 0) - (ranks[a] ?? 0));
}
