// Which of the waiting placement groups get their bundles now.
import { type Layout, place } from "./placement.js";
import { minus, type Resources } from "./resources.js";
import { attainable, type Holding, STARVING_MS } from "./starvation.js";

export interface WaitingGroup extends Layout {
  id: string;
  waitedMs: number;
}

export interface NodeRoom {
  id: string;
  /** What neither tasks nor groups have. */
  free: Resources;
  /** What no group has. */
  unreserved: Resources;
  holdings: readonly Holding[];
}

export interface Placement {
  id: string;
  nodes: string[];
  /** The nodes are busy. They set the bundles aside, and have this long for the tasks that use that room to end. */
  clearWithinMs?: number;
}

/** Takes the groups in order of precedence. One that does not fit gets nothing, and holds up no other. */
export function planGroups(groups: readonly WaitingGroup[], nodes: readonly NodeRoom[]): Placement[] {
  const rooms = new Map(nodes.map((node) => [node.id, { ...node }]));
  return groups.flatMap((group) => {
    const placement = planGroup(group, [...rooms.values()]);
    for (const [index, node] of placement?.nodes.entries() ?? []) {
      const [room, bundle] = [rooms.get(node), group.bundles[index]];
      if (!room || !bundle || group.nodes[index]) continue;
      [room.free, room.unreserved] = [minus(room.free, bundle), minus(room.unreserved, bundle)];
    }
    return placement ?? [];
  });
}

function planGroup(group: WaitingGroup, rooms: readonly NodeRoom[]): Placement | undefined {
  const { id, waitedMs } = group;
  const now = place(group, rooms);
  if (now) return { id, nodes: now };
  if (waitedMs < STARVING_MS) return undefined;
  const cleared = rooms.map((room) => ({ id: room.id, free: attainable(room.unreserved, room.holdings, waitedMs) }));
  const soon = place(group, cleared);
  return soon && { id, nodes: soon, clearWithinMs: waitedMs };
}
