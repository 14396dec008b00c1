#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { FleetError } from "../core/errors.js";
import { DESCRIPTION, VERSION } from "../services/host/version.js";
import { COMMANDS } from "./command-list.js";
import { EXIT, exitCodeOf } from "./exit-codes.js";
import { printable } from "./terminal.js";

function throwOnExit(command: Command): void {
  command.exitOverride();
  for (const subcommand of command.commands) throwOnExit(subcommand);
}

// Loading every command would take longer than running one.
const named = COMMANDS.filter(([, name]) => name === process.argv[2]);
const program = new Command("taskfleet").description(DESCRIPTION).version(VERSION);
for (const [group, , load] of named.length > 0 ? named : COMMANDS) program.addCommand((await load()).helpGroup(group));
throwOnExit(program);

// A reader that has had enough, such as `head`, is no error.
process.stdout.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? 0 : 1));

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exit(error.exitCode === 0 ? 0 : EXIT.USAGE);
  if (!(error instanceof FleetError)) throw error;
  // A bad record's place is in the message, and its stack has none of the user's code.
  const isThrown = error.taskId && error.reason !== "MALFORMED_RECORD";
  const stack = isThrown && error.cause instanceof Error ? `\n${error.cause.stack}` : "";
  console.error(printable(`taskfleet: ${error.message} [${error.reason}]${stack}`));
  process.exit(exitCodeOf(error));
}
