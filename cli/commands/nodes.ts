import { Command } from "commander";
import { describeBundles } from "../../core/scheduling/groups.js";
import { describeResources, fromAmounts } from "../../core/scheduling/resources.js";
import { formatDuration, formatSize } from "../../core/units.js";
import type { GetDemandResponse, Node } from "../../proto/gen/index.js";
import { type ClientFlags, clientFlags, openTransport } from "../client-flags.js";
import { addFlags, toggle } from "../flags.js";
import { printTable } from "../table.js";

export const nodes = addFlags(new Command("nodes"), clientFlags(), [toggle("--json", "print the nodes as JSON")])
  .description("list the workers, and the work that waits for room on one")
  .action(async (flags: ClientFlags & { json?: boolean }) => {
    const transport = openTransport(flags);
    const { nodes = [] } = await transport.call("NodeService", "ListNodes", {});
    if (flags.json) return console.log(JSON.stringify(nodes, null, 2));
    await printTable(["NODE", "NAME", "HOST", "STATE", "EXECUTORS", "FREE"], nodes.map(rowOf));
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
