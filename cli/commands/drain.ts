import { setTimeout as sleep } from "node:timers/promises";
import { Command } from "commander";
import { type ClientFlags, clientFlags, openTransport } from "../client-flags.js";
import { addFlags, toggle } from "../flags.js";

const LOOK_MS = 200;

export const drain = addFlags(new Command("drain"), clientFlags(), [toggle("--wait", "return when the node has left")])
  .description("have a worker finish what it runs, within its --grace, and exit")
  .argument("<node>", "its ID, as `taskfleet nodes` lists it")
  .addHelpText("after", "\nExample:\n  taskfleet drain 1ff00c33 --wait")
  .action(async (given: string, flags: ClientFlags & { wait?: boolean }) => {
    const [transport, nodeId] = [openTransport(flags), given.trim().toLowerCase()];
    await transport.call("NodeService", "DrainNode", { nodeId });
    console.log(`node ${nodeId} is draining`);
    const isLive = async () =>
      (await transport.call("NodeService", "ListNodes", {})).nodes?.some(({ id }) => id === nodeId);
    if (!flags.wait) return;
    while (await isLive()) await sleep(LOOK_MS);
    console.log(`node ${nodeId} has left`);
  });
