import { planGroups } from "../../core/scheduling/group-plan.js";
import { roomsOf } from "../store/groups.js";
import { liveNodes } from "../store/queries.js";
import type { Loop } from "./loop.js";

/** Tasks that end announce nothing, so while a group waits the nodes are looked at this often. */
const WAITING_MS = 50;
const IDLE_MS = 2000;

/** Places the groups that did not fit when they were created, and those that have lost a node. */
export const groupPlacement: Loop = async ({ store, bell, signal }) => {
  const ring = () => bell.ring();
  signal.addEventListener("abort", await store.overhear("placement", { message: ring, resumed: ring }));
  return async () => {
    const startedAt = performance.now();
    for (let after: string | undefined; ; ) {
      const { groups, next, losses, now } = await store.run("list-groups", { waiting: true, after });
      if (groups.length === 0 && !after) return IDLE_MS;
      const waiting = groups.map((group) => ({ ...group, waitedMs: now - group.since }));
      const plans = planGroups(waiting, roomsOf(await liveNodes(store)));
      if (plans.length > 0 && !(await store.run("place-groups", { plans, losses }))) return 0;
      // However many groups wait in vain, they take a small part of the gateway's time.
      if (!next) return Math.min(IDLE_MS, Math.max(WAITING_MS, 10 * (performance.now() - startedAt)));
      after = next;
    }
  };
};
