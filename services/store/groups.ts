// Placement groups as the store keeps them (lua/lib/groups.lua).
import type { NodeRoom, Placement } from "../../core/scheduling/group-plan.js";
import type { GroupState, Strategy } from "../../core/scheduling/groups.js";
import { minus, type Resources } from "../../core/scheduling/resources.js";
import type { NamespaceStore } from "./namespace-store.js";
import { packer } from "./packing.js";
import type { LiveNode } from "./queries.js";

export interface NewGroup {
  id: string;
  name?: string;
  strategy: Strategy;
  bundles: Resources[];
  /** Absent if it is detached. */
  owner?: string;
}

export interface StoredGroup extends NewGroup {
  state: GroupState;
  nodes: string[];
  createdAt: number;
  since: number;
}

export interface GroupScripts {
  "create-group": {
    input: { group: NewGroup; plan?: Placement; most: number; guessed: boolean };
    reply: StoredGroup | "name-taken" | "too-many" | "bad-guess";
  };
  "remove-group": { input: { id: string }; reply: "ok" };
  "place-groups": { input: { plans: Placement[]; losses: number }; reply: boolean };
  "list-groups": {
    input: { waiting: boolean; after?: string };
    reply: { groups: StoredGroup[]; next?: string; losses: number; now: number };
  };
}

export async function readGroup(store: NamespaceStore, id: string): Promise<StoredGroup | undefined> {
  const data = await store.redis.hgetBuffer(store.key("groups"), id);
  return data ? (packer.unpack(data) as StoredGroup) : undefined;
}

export function groupIdOf(store: NamespaceStore, name: string): Promise<string | null> {
  return store.redis.hget(store.key("group-names"), name);
}

/** The nodes that take work, as placement sees them. */
export function roomsOf(nodes: readonly LiveNode[]): NodeRoom[] {
  return nodes
    .filter((node) => !node.draining && !node.silent)
    .map(({ id, total, free, reserved, holdings = [] }) => ({
      id,
      free,
      unreserved: minus(total, reserved),
      holdings,
    }));
}
