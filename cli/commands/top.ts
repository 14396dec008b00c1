import { clearScreenDown, cursorTo } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { clientCommand, type JsonFlags, printJson } from "../client-command.js";
import { openTransport } from "../client-flags.js";
import { durationFlag } from "../flags.js";
import { describeStatus, readStatus } from "../fleet-text.js";
import { clip } from "../task-text.js";

/** The lines of the screen that are not functions. */
const OTHER_LINES = 14;
const SHORTEST_INTERVAL_MS = 100;

const own = [
  durationFlag("--window <duration>", "the period of the rates and times", "10s"),
  durationFlag("--interval <duration>", "how often to refresh", "2s"),
];

export const top = clientCommand("top", "show `status` live, until Ctrl-C", ["", "--json > fleet.jsonl"], own).action(
  async (flags: JsonFlags & { window: number; interval: number }) => {
    const transport = openTransport(flags);
    const { stdout } = process;
    for (;;) {
      const { points: _, ...fleet } = await readStatus(transport, flags.window);
      if (flags.json) printJson(fleet, 0);
      else if (!stdout.isTTY) console.log(`${await describeStatus(fleet, Number.POSITIVE_INFINITY)}\n`);
      else {
        const lines = (await describeStatus(fleet, Math.max(3, stdout.rows - OTHER_LINES))).split("\n");
        cursorTo(stdout, 0, 0);
        clearScreenDown(stdout);
        console.log(lines.map((line) => clip(line, stdout.columns || line.length)).join("\n"));
      }
      await sleep(Math.max(SHORTEST_INTERVAL_MS, flags.interval));
    }
  },
);
