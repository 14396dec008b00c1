import { LIMITS } from "../../../core/limits.js";
import { type NodeRoom, type Placement, planGroups } from "../../../core/scheduling/group-plan.js";
import { type NewGroup, roomsOf, type StoredGroup } from "../../store/groups.js";
import type { NamespaceStore } from "../../store/namespace-store.js";
import { liveNodes } from "../../store/queries.js";

const GUESS_MS = 1000;

const lastSeen = new WeakMap<NamespaceStore, { at: number; rooms: NodeRoom[] }>();

/** Records the group, placed if it fits now. Safe to repeat. */
export async function recordGroup(
  store: NamespaceStore,
  group: NewGroup,
): Promise<StoredGroup | "name-taken" | "too-many"> {
  const planOn = (rooms: NodeRoom[]) => planGroups([{ ...group, nodes: [], waitedMs: 0 }], rooms)[0];
  // For a lone bundle any node with room will do, so the last reading can spare it a round trip.
  const seen = group.bundles.length === 1 ? lastSeen.get(store) : undefined;
  let guess: Placement | undefined = seen && performance.now() - seen.at < GUESS_MS ? planOn(seen.rooms) : undefined;
  for (; ; guess = undefined) {
    const plan = guess ?? planOn(await readRooms(store));
    const reply = await store.run("create-group", { group, plan, most: LIMITS.groups, guessed: guess !== undefined });
    if (reply !== "bad-guess") return reply;
  }
}

async function readRooms(store: NamespaceStore): Promise<NodeRoom[]> {
  const rooms = roomsOf(await liveNodes(store));
  lastSeen.set(store, { at: performance.now(), rooms });
  return rooms;
}
