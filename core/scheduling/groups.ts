// What a placement group is, and what may be asked of one.
import type { TaskOptions } from "../../proto/gen/index.js";
import { ACTOR_SLOTS } from "../actors/slots.js";
import { FleetError, invalid, quote } from "../errors.js";
import { parseId } from "../ids.js";
import { checkLimit, LIMITS } from "../limits.js";
import { didYouMean } from "../suggest.js";
import { describeResources, type Resources, toUnits } from "./resources.js";

const STRATEGIES = ["PACK", "SPREAD", "STRICT_PACK", "STRICT_SPREAD"] as const;

export type Strategy = (typeof STRATEGIES)[number];
export type GroupState = "PENDING" | "PREPARED" | "CREATED" | "REMOVED" | "RESCHEDULING";

/** The `bundle` of a task that may run in any. */
export const ANY_BUNDLE = -1;

export interface Membership {
  group?: string;
  bundle?: number;
}

export function parseGroupId(id = ""): string {
  return parseId(id, "A placement group's ID");
}

/** Checks the options that put a task in a group. Whether the group can hold it is for the store to say. */
export function membershipOf({ groupId, bundle = ANY_BUNDLE, nodeId }: TaskOptions): Membership {
  if (!Number.isInteger(bundle) || bundle < ANY_BUNDLE || bundle >= LIMITS.bundlesPerGroup) {
    throw invalid(`There is no bundle ${bundle}: give the index of one, or -1 for any.`);
  }
  if (!groupId && bundle !== ANY_BUNDLE) throw invalid("The option bundle needs the option group.");
  if (groupId && nodeId) throw invalid("A task in a placement group runs where its bundle is, and cannot name a node.");
  return groupId ? { group: parseGroupId(groupId), bundle } : {};
}

export function checkStrategy(strategy: string): Strategy {
  const known = STRATEGIES.find((one) => one === strategy);
  if (known) return known;
  const hint = didYouMean(strategy.toUpperCase(), [...STRATEGIES]) || ` Use one of ${STRATEGIES.join(", ")}.`;
  throw new FleetError("INVALID_ARGUMENT", `There is no strategy ${quote(strategy)}.${hint}`);
}

/** Checks bundles as users write them, and converts them to units. */
export function toBundles(bundles: readonly Readonly<Record<string, number>>[]): Resources[] {
  if (bundles.length === 0) throw new FleetError("INVALID_ARGUMENT", "A placement group needs at least one bundle.");
  checkLimit(bundles.length, LIMITS.bundlesPerGroup, "Bundles in one placement group");
  return bundles.map((amounts, index) => {
    if (Object.keys(amounts).length === 0) {
      throw new FleetError("INVALID_ARGUMENT", `Bundle ${index} is empty: name a resource, such as { cpu: 1 }.`);
    }
    if (ACTOR_SLOTS in amounts) {
      throw new FleetError(
        "INVALID_ARGUMENT",
        `Bundle ${index} cannot reserve ${ACTOR_SLOTS}: actors take those from their node.`,
      );
    }
    try {
      return toUnits(amounts);
    } catch (error) {
      const { reason, message } = error as FleetError;
      throw new FleetError(reason, `Bundle ${index}: ${message}`);
    }
  });
}

/** For people: `3 × {cpu 1}, 1 × {gpu 1}`. */
export function describeBundles(bundles: readonly Resources[]): string {
  const counts = new Map<string, number>();
  for (const shape of bundles.map(describeResources)) counts.set(shape, (counts.get(shape) ?? 0) + 1);
  const parts = [...counts].map(([shape, count]) => `${count} × {${shape}}`);
  return parts.slice(0, 5).join(", ") + (parts.length > 5 ? ", …" : "");
}
