import { route } from "../../core/scheduling/global-scheduler.js";
import { roomsOf } from "../store/groups.js";
import { liveNodes, queuedOnNodes } from "../store/queries.js";
import type { Scripts } from "../store/scripts.js";
import type { Loop } from "./loop.js";

const IDLE_MS = 2000;

/** The global scheduler: chooses the nodes of tasks that have large arguments, or are to be spread. */
export const routing: Loop = async ({ store, bell, signal }) => {
  const ring = () => bell.ring();
  signal.addEventListener("abort", await store.overhear("unrouted", { message: ring, resumed: ring }));
  let routes: Scripts["route"]["input"]["routes"] = [];
  let turn = 0;
  return async () => {
    const { tasks, more } = await store.run("route", { routes });
    routes = [];
    if (tasks.length === 0) return more ? 0 : IDLE_MS;
    const [nodes, queued] = await Promise.all([liveNodes(store), queuedOnNodes(store)]);
    const loads = roomsOf(nodes).map(({ id, free, unreserved }) => {
      return { id, free, capacity: unreserved, queued: queued.get(id) ?? 0 };
    });
    const destinations = route(tasks, loads, turn);
    routes = tasks.map(({ key }, at) => ({ key, ...destinations[at] }));
    turn += tasks.filter((task) => task.spread).length;
    return 0;
  };
};
