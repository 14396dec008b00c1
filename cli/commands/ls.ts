import { didYouMean } from "../../core/suggest.js";
import { errorLine } from "../../core/tasks/listed.js";
import type { Transport } from "../../sdk/transport/transport.js";
import { clientCommand, type JsonFlags, printJson } from "../client-command.js";
import { openTransport } from "../client-flags.js";
import { flag, wholeNumber } from "../flags.js";
import { shortId } from "../ids.js";
import { newestTasks } from "../pages.js";
import { printTable } from "../table.js";
import { type FilterFlags, filterFlags, filterOf } from "../task-filter.js";
import { ago, callText, clip, ranFor, stateText } from "../task-text.js";
import { printable } from "../terminal.js";

export const ls = clientCommand(
  "ls",
  "list tasks, newest first",
  ["--state failed --since 1h", "--function resize --state waiting,scheduled", "--search invoice-7 --json"],
  [flag("-n, --limit <count>", "how many to list", wholeNumber(1, 100_000)).default(20), ...filterFlags()],
).action(async (flags: JsonFlags & FilterFlags & { limit: number }) => {
  const transport = openTransport(flags);
  const { tasks, total, more, nowMs } = await newestTasks(transport, await filterOf(transport, flags), flags.limit);
  if (flags.json) return printJson(tasks);
  if (tasks.length === 0)
    return console.error(printable(`No task matches.${await hintFor(transport, flags.function)}`));
  const rows = tasks.map((task) => [
    shortId(task.id),
    stateText(task.state),
    ago(task.submittedAtMs, nowMs),
    ranFor(task, nowMs),
    task.attempts ?? 0,
    callText(task),
    clip(errorLine(task), 80),
  ]);
  const hasErrors = tasks.some((task) => task.failureMessage);
  await printTable(["ID", "STATE", "SUBMITTED", "RAN", "TRIES", "CALL", hasErrors ? "ERROR" : ""], rows);
  if (more) console.error(`These are the newest ${tasks.length}${total ? ` of ${total}` : ""}; --limit shows more.`);
});

async function hintFor(transport: Transport, name: string | undefined): Promise<string> {
  if (!name) return "";
  const { functions = [] } = await transport.call("OperationsService", "GetOverview", { windowMs: 1000 });
  const names = functions.map((row) => row.function ?? "");
  return names.includes(name) ? "" : ` None of this function is stored.${didYouMean(name, names)}`;
}
