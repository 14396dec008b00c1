import type { Analysis, Step } from "./analysis.js";
import { BYTES_PER_MS, type Costs, type MappedNode } from "./costs.js";
import { byFallingRank, ranksOf } from "./ranks.js";
import { Timeline } from "./timeline.js";

export interface Booking {
  readonly node: number;
  readonly startMs: number;
  readonly finishMs: number;
}

/**
 * OPT_COMP: Heterogeneous Earliest Finish Time (Topcuoglu, Hariri and Wu, 2002). In falling rank, books each call on
 * the slot where it finishes first, idle gaps included. Transfers within a node are free.
 */
export function scheduleByHeft<V>({ steps }: Analysis<V>, nodes: readonly MappedNode[], costs: Costs<V>): Booking[] {
  const transfers = steps.map((step) => transferMsByPredecessor(step, costs));
  const slots = nodes.map((node) => Array.from({ length: Math.min(node.slots, steps.length) }, () => new Timeline()));
  const bookings: Booking[] = steps.map(() => ({ node: 0, startMs: 0, finishMs: 0 }));
  // Sums over the nodes in place of means: without the division, equal ranks stay equal.
  const ranks = ranksOf(
    steps,
    (call) => nodes.reduce((sum, node) => sum + costs.durationMs(call, node), 0),
    (from, to) => (transfers[to]?.get(from) ?? 0) * nodes.length,
  );

  for (const call of byFallingRank(steps.keys(), ranks)) {
    let best: (Booking & { slot: Timeline }) | undefined;
    for (const [node, described] of nodes.entries()) {
      let ready = 0;
      for (const [predecessor, transferMs] of transfers[call] ?? []) {
        const source = bookings[predecessor];
        if (source) ready = Math.max(ready, source.finishMs + (source.node === node ? 0 : transferMs));
      }
      const duration = costs.durationMs(call, described);
      for (const slot of slots[node] ?? []) {
        if (best && best.finishMs <= ready + duration) break;
        const startMs = slot.earliestStart(ready, duration);
        if (!best || startMs + duration < best.finishMs) best = { node, slot, startMs, finishMs: startMs + duration };
      }
    }
    if (!best) continue;
    best.slot.reserve(best.startMs, best.finishMs);
    bookings[call] = { node: best.node, startMs: best.startMs, finishMs: best.finishMs };
  }
  return bookings;
}

function transferMsByPredecessor<V>(step: Step<V>, costs: Costs<V>): Map<number, number> {
  const transfers = new Map(step.predecessors.map((predecessor) => [predecessor, 0]));
  for (const version of step.reads) {
    if (version.writer === undefined) continue;
    transfers.set(version.writer, (transfers.get(version.writer) ?? 0) + costs.sizeBytes(version) / BYTES_PER_MS);
  }
  return transfers;
}
