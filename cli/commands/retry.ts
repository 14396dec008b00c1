import type { Command } from "commander";
import { clientCommand, type JsonFlags, printJson } from "../client-command.js";
import { openTransport } from "../client-flags.js";
import { EXIT } from "../exit-codes.js";
import { toggle } from "../flags.js";
import { ID_HELP, shortId } from "../ids.js";
import { allFlag, type FilterFlags, filterFlags, selectionOf } from "../task-filter.js";
import { printable } from "../terminal.js";

export const retry = clientCommand(
  "retry",
  "run failed or cancelled tasks again, and resume what failed because of them",
  ["5f3a09c2", "--function resize --since 1h --current", "--state cancelled"],
  [
    toggle("--current", "on the current deployment, not each task's own"),
    ...filterFlags(),
    allFlag("every failed task"),
  ],
)
  .argument("[ids...]", ID_HELP)
  .action(async (prefixes: string[], flags: JsonFlags & FilterFlags & { current?: boolean }, command: Command) => {
    const transport = openTransport(flags);
    const request = { ...(await selectionOf(transport, prefixes, flags, command)), currentDeployment: flags.current };
    const reply = await transport.call("OperationsService", "RetryTasks", request);
    const { retried = 0, skipped = 0, skippedTasks = [], warnings = [] } = reply;
    if (skipped > 0) process.exitCode = EXIT.FAILED;
    if (flags.json) return printJson(reply);
    const notes = [...warnings, ...skippedTasks.map(({ taskId, message }) => `${shortId(taskId)}: ${message}`)];
    for (const note of notes) console.error(`taskfleet: ${printable(note)}`);
    console.log(`retried ${retried}${skipped ? `, skipped ${skipped}` : ""}`);
    if (retried + skipped === 0) console.error("No failed task matches.");
  });
