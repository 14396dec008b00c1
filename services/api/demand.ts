import { FleetError } from "../../core/errors.js";
import type { ShapeDemand } from "../../core/scheduling/autoscaling.js";
import { fits } from "../../core/scheduling/resources.js";
import type { Profile } from "../../core/tasks/profile.js";
import type { StoredGroup } from "../store/groups.js";
import { measures } from "../store/queries.js";
import { definitionOf, schedulesDueWithin } from "../store/schedules.js";
import type { Namespace } from "./namespace.js";

export interface Demand {
  /** One for each resource demand that some task has. */
  shapes: ShapeDemand[];
  /** The first of the placement groups that need a place, in order of precedence. */
  groups: StoredGroup[];
}

/** What more workers could start: now, or within `aheadMs`. What a limit, a pause or an argument holds is not in it. */
export async function readDemand(namespace: Namespace, aheadMs: number): Promise<Demand> {
  const { store } = namespace;
  const [shapes, { groups }, ticks] = await Promise.all([
    store.run("demand", { aheadMs }),
    store.run("list-groups", { waiting: true }),
    aheadMs > 0 ? comingTicks(namespace, aheadMs) : [],
  ]);
  const measured = ticks.length > 0 ? await measures(store) : undefined;
  for (const { function: name, demand } of ticks) {
    let shape = shapes.find((one) => fits(one.demand, demand) && fits(demand, one.demand));
    if (!shape) shapes.push((shape = { demand, ready: 0, upcoming: 0, unmeasured: 0, workMs: 0, waitedMs: 0 }));
    const us = measured?.get(name)?.us;
    shape.upcoming++;
    if (us === undefined) shape.unmeasured++;
    else shape.workMs += us / 1000;
  }
  return { shapes, groups };
}

/** The profile of each schedule's next task, unless that will be refused or will run in a bundle. */
async function comingTicks({ store, catalog }: Namespace, aheadMs: number): Promise<Profile[]> {
  const [schedules, release] = await Promise.all([schedulesDueWithin(store, aheadMs), catalog.refresh()]);
  return schedules.map(definitionOf).flatMap(({ function: name = "", options }) => {
    try {
      const { profile } = release.resolve(name, 0, options);
      return profile.group ? [] : [profile];
    } catch (error) {
      if (error instanceof FleetError) return [];
      throw error;
    }
  });
}
