import { FleetError, quote } from "../../../core/errors.js";
import { ANY_BUNDLE, describeBundles } from "../../../core/scheduling/groups.js";
import { describeResources } from "../../../core/scheduling/resources.js";
import type { Profile } from "../../../core/tasks/profile.js";
import { readGroup, type StoredGroup } from "../../store/groups.js";
import type { NamespaceStore } from "../../store/namespace-store.js";

export function labelOf({ id, name }: StoredGroup): string {
  return `placement group ${name ? `${quote(name)} (${id})` : id}`;
}

export function noSuchGroup(id: string): FleetError {
  return new FleetError("NOT_FOUND", `No placement group has the ID ${id}. It may have been removed over an hour ago.`);
}

/** Says why the store refused a task that names a group. */
export async function explainRefusal(store: NamespaceStore, profile: Profile): Promise<FleetError> {
  const { group: id = "", bundle = ANY_BUNDLE } = profile;
  const group = await readGroup(store, id);
  if (!group) return noSuchGroup(id);
  const [label, { bundles }] = [labelOf(group), group];
  if (group.state === "REMOVED") return new FleetError("GROUP_REMOVED", `The ${label} was removed.`);
  if (bundle >= bundles.length) {
    const range = `its bundles are 0 to ${bundles.length - 1}, and -1 is any`;
    return new FleetError("INVALID_ARGUMENT", `The ${label} has no bundle ${bundle}: ${range}.`);
  }
  const needs = `Function ${quote(profile.function)} needs ${describeResources(profile.demand)}`;
  const chosen = bundles[bundle];
  const has = chosen
    ? `bundle ${bundle} of the ${label} has only ${describeResources(chosen)}`
    : `no bundle of the ${label} has that: they are ${describeBundles(bundles)}`;
  return new FleetError("INVALID_ARGUMENT", `${needs}, and ${has}.`);
}
