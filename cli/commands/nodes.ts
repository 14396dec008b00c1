import { describeBundles } from "../../core/scheduling/groups.js";
import { describeResources, fromAmounts } from "../../core/scheduling/resources.js";
import { formatDuration, formatSize } from "../../core/units.js";
import type { GetDemandResponse, Node } from "../../proto/gen/index.js";
import { clientCommand, type JsonFlags, printJson } from "../client-command.js";
import { openTransport } from "../client-flags.js";
import { printTable } from "../table.js";

export const nodes = clientCommand("nodes", "list the workers, and the work that waits for room on one", [
  "",
  "--json",
]).action(async (flags: JsonFlags) => {
  const transport = openTransport(flags);
  const { nodes = [] } = await transport.call("NodeService", "ListNodes", {});
  if (flags.json) return printJson(nodes);
  if (nodes.length === 0) console.error("No worker is connected. Start one with `taskfleet worker`.");
  else await printTable(["NODE", "NAME", "HOST", "STATE", "EXECUTORS", "FREE"], nodes.map(rowOf));
  for (const line of describeDemand(await transport.call("NodeService", "GetDemand", {}))) console.log(line);
});

function rowOf({ id = "", name = "", host = "", draining, idleMs, executors = 0, free = {}, total = {} }: Node) {
  const state = draining ? "draining" : idleMs === undefined ? "busy" : `idle ${formatDuration(idleMs)}`;
  const room = Object.entries(total).map(([resource, amount]) => {
    const amounts = [free[resource] ?? 0, amount];
    return `${resource} ${(resource === "memory" ? amounts.map(formatSize) : amounts).join("/")}`;
  });
  return [id, name, host, state, executors, room.sort().join(", ")];
}

function describeDemand({ shapes = [], groups = [] }: GetDemandResponse): string[] {
  return [
    ...shapes.flatMap(({ ready, resources }) =>
      ready ? `waiting: ${ready} × {${describeResources(fromAmounts(resources))}}` : [],
    ),
    ...groups.map(
      ({ bundles = [] }) => `waiting: a group of ${describeBundles(bundles.map((one) => fromAmounts(one.resources)))}`,
    ),
  ];
}
