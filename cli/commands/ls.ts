import { clientCommand, type JsonFlags, printJson } from "../client-command.js";
import { openTransport } from "../client-flags.js";
import { flag, wholeNumber } from "../flags.js";
import { shortId } from "../ids.js";
import { newestTasks } from "../pages.js";
import { printTable } from "../table.js";
import { type FilterFlags, filterFlags, filterOf } from "../task-filter.js";
import { ago, callText, clip, ranFor, stateText } from "../task-text.js";

export const ls = clientCommand(
  "ls",
  "list tasks, newest first",
  ["--state failed --since 1h", "--function resize --state waiting,scheduled", "--search invoice-7 --json"],
  [flag("-n, --limit <count>", "how many to list", wholeNumber(1, 100_000)).default(20), ...filterFlags()],
).action(async (flags: JsonFlags & FilterFlags & { limit: number }) => {
  const transport = openTransport(flags);
  const { tasks, total, more, nowMs } = await newestTasks(transport, await filterOf(transport, flags), flags.limit);
  if (flags.json) return printJson(tasks);
  if (tasks.length === 0) return console.error("No task matches.");
  const rows = tasks.map((task) => [
    shortId(task.id),
    stateText(task.state),
    ago(task.submittedAtMs, nowMs),
    ranFor(task, nowMs),
    task.attempts ?? 0,
    callText(task),
    clip(task.failureMessage ?? "", 80),
  ]);
  const hasErrors = tasks.some((task) => task.failureMessage);
  await printTable(["ID", "STATE", "SUBMITTED", "RAN", "TRIES", "CALL", hasErrors ? "ERROR" : ""], rows);
  if (more) console.error(`These are the newest ${tasks.length}${total ? ` of ${total}` : ""}; --limit shows more.`);
});
