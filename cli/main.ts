#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { Command } from "commander";
import { FleetError } from "../core/errors.js";
import { autoscale } from "./commands/autoscale.js";
import { deploy } from "./commands/deploy.js";
import { deployments } from "./commands/deployments.js";
import { dev } from "./commands/dev.js";
import { drain } from "./commands/drain.js";
import { gateway } from "./commands/gateway.js";
import { logs } from "./commands/logs.js";
import { map } from "./commands/map.js";
import { nodes } from "./commands/nodes.js";
import { pause, resume } from "./commands/pause.js";
import { rollback } from "./commands/rollback.js";
import { run } from "./commands/run.js";
import { schedules } from "./commands/schedules.js";
import { sequence } from "./commands/sequence.js";
import { token } from "./commands/token.js";
import { why } from "./commands/why.js";
import { worker } from "./commands/worker.js";
import { printable } from "./terminal.js";

const { version, description } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8")) as {
  version: string;
  description: string;
};

const program = new Command("taskfleet").description(description).version(version);
program.addCommand(dev);
program.addCommand(gateway);
program.addCommand(worker);
program.addCommand(autoscale);
program.addCommand(nodes);
program.addCommand(drain);
program.addCommand(deploy);
program.addCommand(deployments);
program.addCommand(rollback);
program.addCommand(run);
program.addCommand(sequence);
program.addCommand(map);
program.addCommand(schedules);
program.addCommand(logs);
program.addCommand(why);
program.addCommand(token);
program.addCommand(pause);
program.addCommand(resume);

// A reader that has had enough, such as `head`, is no error.
process.stdout.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? 0 : 1));

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof FleetError)) throw error;
  const stack = error.taskId && error.cause instanceof Error ? `\n${error.cause.stack}` : "";
  console.error(printable(`taskfleet: ${error.message} [${error.reason}]${stack}`));
  process.exit(1);
}
