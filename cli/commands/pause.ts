import { Command } from "commander";
import { type ClientFlags, clientFlags, openTransport } from "../client-flags.js";
import { addFlags, filled, flag, typedOnly } from "../flags.js";
import { printable } from "../terminal.js";

function switchCommand(method: "Pause" | "Resume", description: string): Command {
  const name = method.toLowerCase();
  return addFlags(new Command(name), clientFlags(), [
    typedOnly(flag("--limit-key <key>", "only the tasks with this limit key", filled)),
  ])
    .description(description)
    .argument("<function>", "the function's name")
    .addHelpText("after", `\nExamples:\n  taskfleet ${name} embed\n  taskfleet ${name} embed --limit-key acme`)
    .action(async (functionName: string, flags: ClientFlags & { limitKey?: string }) => {
      await openTransport(flags).call("FlowService", method, { function: functionName, limitKey: flags.limitKey });
      console.log(printable(`${name}d ${functionName}${flags.limitKey ? ` for ${flags.limitKey}` : ""}`));
    });
}

export const pause = switchCommand("Pause", "start no more tasks of a function; running ones finish");
export const resume = switchCommand("Resume", "start a paused function's tasks again");
