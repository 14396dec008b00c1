import { Command } from "commander";
import { printJson } from "../client-command.js";
import { type ClientFlags, clientFlags, openTransport } from "../client-flags.js";
import { addFlags, toggle } from "../flags.js";
import { printTable } from "../table.js";
import { timeText } from "../task-text.js";

export const deployments = addFlags(new Command("deployments"), clientFlags(), [toggle("--json", "print them as JSON")])
  .description("list the stored deployments, the current one first")
  .action(async (flags: ClientFlags & { json?: boolean }) => {
    const { deployments = [] } = await openTransport(flags).call("DeploymentService", "ListDeployments", {});
    if (flags.json) return printJson(deployments);
    const rows = deployments.map(({ version = "", current, deployedAtMs = 0, functions = 0, unfinishedTasks = 0 }) => [
      version,
      current ? "current" : version === deployments[0]?.replaced ? "previous" : "",
      timeText(deployedAtMs),
      functions,
      unfinishedTasks,
    ]);
    await printTable(["VERSION", "STATE", "DEPLOYED", "FUNCTIONS", "UNFINISHED TASKS"], rows);
  });
