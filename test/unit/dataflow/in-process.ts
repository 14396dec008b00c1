import { coordinate } from "../../../sdk/dataflow/coordinator.js";
import { localHost } from "../../../sdk/dataflow/local-host.js";

export const newStore = () => ({ objects: new Map(), checkpoint: null });

/** Runs a graph's real tasks in this process. `adapt` may change the host, to stop the run or to watch it. */
export function run(options, build, { store = newStore(), adapt = (host) => host } = {}) {
  const definition = { name: "test", options, build };
  return coordinate(definition, [], adapt(localHost(definition, [], store)));
}

/** For comparing messages whose order is not promised. */
export const unordered = (messages) => messages.map((message) => JSON.stringify(message)).sort();

export function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]);
  return [...groups];
}
