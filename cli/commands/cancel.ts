import type { Command } from "commander";
import { clientCommand, type JsonFlags, printJson } from "../client-command.js";
import { openTransport } from "../client-flags.js";
import { ID_HELP } from "../ids.js";
import { allFlag, type FilterFlags, filterFlags, selectionOf } from "../task-filter.js";

export const cancel = clientCommand(
  "cancel",
  "cancel unfinished tasks, with their children and dependants",
  ["5f3a09c2", "--function resize --state waiting,scheduled"],
  [...filterFlags(), allFlag("every unfinished task")],
)
  .argument("[ids...]", ID_HELP)
  .action(async (prefixes: string[], flags: JsonFlags & FilterFlags, command: Command) => {
    const transport = openTransport(flags);
    const { ids, filter } = await selectionOf(transport, prefixes, flags, command);
    const { cancelled = 0 } = await (ids
      ? transport.call("TaskService", "Cancel", { ids })
      : transport.call("OperationsService", "CancelTasks", { filter }));
    if (flags.json) return printJson({ cancelled });
    console.log(`cancelled ${cancelled}`);
    if (cancelled === 0) console.error("No unfinished task matches.");
  });
