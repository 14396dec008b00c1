import type { Analysis } from "./analysis.js";
import { estimateCosts, type FleetView } from "./costs.js";
import { mapByFewestBytes } from "./fewest-bytes.js";
import { scheduleByHeft } from "./heft.js";
import type { Mapper } from "./sequence.js";

export interface Mapping {
  /** The ID of the node that each call prefers. Empty when the ordinary scheduler decides. */
  readonly nodes: readonly (string | undefined)[];
  /** When the last call should finish. Only OPT_COMP estimates it. */
  readonly makespanMs?: number;
}

/** Gives each call a node. Nodes are numbered in order of ID, so the order in which they joined changes nothing. */
export function mapCalls<V>(analysis: Analysis<V>, mapper: Mapper, fleet: FleetView<V>): Mapping {
  const nodes = fleet.nodes.filter((node) => node.slots >= 1).sort((a, b) => (a.id < b.id ? -1 : 1));
  if (mapper === "AGENT" || nodes.length === 0) return { nodes: [] };
  const named = (numbers: readonly number[]) => numbers.map((node) => nodes[node]?.id);

  switch (mapper) {
    case "ROUND_ROBIN":
      return { nodes: named(withinLevels(analysis, (place) => place % nodes.length)) };
    case "AVERAGE":
      return { nodes: named(withinLevels(analysis, (place, width) => blockOf(place, width, nodes.length))) };
    case "OPT_COMM":
      return { nodes: named(mapByFewestBytes(analysis, nodes.length, estimateCosts(analysis, fleet))) };
    case "OPT_COMP": {
      const bookings = scheduleByHeft(analysis, nodes, estimateCosts(analysis, fleet));
      const makespanMs = bookings.reduce((latest, { finishMs }) => Math.max(latest, finishMs), 0);
      return { nodes: named(bookings.map(({ node }) => node)), makespanMs };
    }
  }
}

function withinLevels<V>({ steps, levels }: Analysis<V>, nodeAt: (place: number, width: number) => number): number[] {
  const nodeOfCall = steps.map(() => 0);
  for (const level of levels) {
    for (const [place, call] of level.entries()) nodeOfCall[call] = nodeAt(place, level.length);
  }
  return nodeOfCall;
}

/** Cuts `width` places into `count` consecutive blocks, of which the first `width mod count` are one larger. */
function blockOf(place: number, width: number, count: number): number {
  const size = Math.floor(width / count);
  const larger = width % count;
  return place < larger * (size + 1) ? Math.floor(place / (size + 1)) : Math.floor((place - larger) / size);
}
