import { clientCommand, type JsonFlags, printJson } from "../client-command.js";
import { openTransport } from "../client-flags.js";
import { durationFlag } from "../flags.js";
import { describeStatus, readStatus } from "../fleet-text.js";

const FUNCTIONS_SHOWN = 20;

export const status = clientCommand(
  "status",
  "sum up the fleet: nodes, tasks, rates, times and the newest failures",
  ["", "--window 1h --json"],
  [durationFlag("--window <duration>", "the period of the rates and times, up to 24h", "5m")],
).action(async (flags: JsonFlags & { window: number }) => {
  const fleet = await readStatus(openTransport(flags), flags.window);
  if (flags.json) printJson(fleet);
  else console.log(await describeStatus(fleet, FUNCTIONS_SHOWN));
});
