import { Command } from "commander";
import { FleetError, quote } from "../../core/errors.js";
import type { CatchUp, Overlap, Schedule } from "../../proto/gen/index.js";
import { printJson } from "../client-command.js";
import { type ClientFlags, clientFlags, openTransport } from "../client-flags.js";
import { addFlags, flag, toggle } from "../flags.js";
import { jsonArgument } from "../json-argument.js";
import { printTable } from "../table.js";
import { timeText } from "../task-text.js";
import { printable } from "../terminal.js";

type SetFlags = ClientFlags & { timeZone?: string; overlap?: string; catchUp?: string };

const list = addFlags(new Command("list"), clientFlags(), [toggle("--json", "print them as JSON")])
  .description("list the schedules")
  .action(async (flags: ClientFlags & { json?: boolean }) => {
    const { schedules: all = [] } = await openTransport(flags).call("ScheduleService", "ListSchedules", {});
    if (flags.json) return printJson(all);
    const rows = all.map(({ name = "", cron, timeZone, nextTickMs, lastTickMs, lastTaskId, lastFailure, ...rest }) => [
      name,
      rest.function ?? "",
      `${cron} (${timeZone})`,
      timeText(nextTickMs),
      timeText(lastTickMs),
      lastFailure?.message ?? lastTaskId ?? "",
    ]);
    await printTable(["NAME", "FUNCTION", "CRON", "NEXT", "LAST", "LAST TASK"], rows);
  });

const set = addFlags(new Command("set"), clientFlags(), [
  flag("--time-zone <zone>", "an IANA name (default: UTC)"),
  flag("--overlap <policy>", "if the last tick's task has not ended (default: skip)").choices([
    "skip",
    "queue",
    "replace",
    "allow",
  ]),
  flag("--catch-up <policy>", "which missed ticks to fire (default: latest)").choices(["latest", "all", "none"]),
])
  .description("create or replace a schedule")
  .argument("<name>", "the schedule's name")
  .argument("<cron>", "five fields, or six with seconds first")
  .argument("<function>", "the function to call")
  .argument("[args...]", "its arguments, each as JSON")
  .addHelpText("after", '\nExample:\n  taskfleet schedules set nightly "0 2 * * *" etl --time-zone Europe/Paris')
  .action(async (name: string, cron: string, functionName: string, args: string[], flags: SetFlags) => {
    const schedule: Schedule = {
      name,
      cron,
      timeZone: flags.timeZone,
      function: functionName,
      args: args.map(jsonArgument),
      overlap: `OVERLAP_${flags.overlap?.toUpperCase() ?? "UNSPECIFIED"}` as Overlap,
      catchUp: `CATCH_UP_${flags.catchUp?.toUpperCase() ?? "UNSPECIFIED"}` as CatchUp,
    };
    const { nextTickMs } = await openTransport(flags).call("ScheduleService", "PutSchedule", { schedule });
    console.log(printable(`${name} next fires at ${timeText(nextTickMs)}`));
  });

const remove = addFlags(new Command("delete"), clientFlags())
  .description("delete a schedule; tasks that it has submitted go on")
  .argument("<name>", "the schedule's name")
  .action(async (name: string, flags: ClientFlags) => {
    const { existed } = await openTransport(flags).call("ScheduleService", "DeleteSchedule", { name });
    if (!existed) throw new FleetError("NOT_FOUND", `No schedule is named ${quote(name)}.`);
    console.log(printable(`deleted ${name}`));
  });

export const schedules = new Command("schedules")
  .description("list, set and delete cron schedules")
  .addCommand(list, { isDefault: true })
  .addCommand(set)
  .addCommand(remove);
