import { ANY_BUNDLE, describeBundles } from "../../../core/scheduling/groups.js";
import { describeResources } from "../../../core/scheduling/resources.js";
import type { Profile } from "../../../core/tasks/profile.js";
import type { Waiting } from "../../../proto/gen/index.js";
import { roomsOf, type StoredGroup } from "../../store/groups.js";
import type { LiveNode } from "../../store/queries.js";
import { labelOf } from "./refusals.js";

/** What a ready task waits for in its placement group. */
export function describeTurnInGroup(group: StoredGroup, profile: Profile, nodes: readonly LiveNode[]): Waiting {
  const { bundle = ANY_BUNDLE, demand } = profile;
  if (group.state === "CREATED" || group.nodes[bundle]) {
    const where = bundle === ANY_BUNDLE ? "a bundle" : `bundle ${bundle}`;
    const message = `It is queued until ${where} of the ${labelOf(group)} has ${describeResources(demand)} free.`;
    return { reason: "QUEUE", message };
  }
  const state = `Its ${labelOf(group)} is ${group.state}`;
  if (group.state === "PREPARED") return { reason: "GROUP", message: `${state}: tasks on its nodes have yet to end.` };
  const needs = describeBundles(group.bundles.filter((_, index) => !group.nodes[index]));
  const free = roomsOf(nodes).map((room) => room.free);
  const have = free.length > 0 ? `the nodes have free ${describeBundles(free)}` : "no worker is connected";
  return { reason: "GROUP", message: `${state}: it needs ${needs} as ${group.strategy}, and ${have}.` };
}
