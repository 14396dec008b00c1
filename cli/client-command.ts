import { Command, type Option } from "commander";
import { type ClientFlags, clientFlags } from "./client-flags.js";
import { addFlags, toggle } from "./flags.js";
import { printableJson } from "./terminal.js";

export type JsonFlags = ClientFlags & { json?: boolean };

/** A command that calls a gateway and takes `--json`. An example is what follows the command's name. */
export function clientCommand(name: string, description: string, examples: string[], own: Option[] = []): Command {
  const connection = clientFlags().map((option) => option.helpGroup("Connection:"));
  const lines = examples.map((example) => `  taskfleet ${name} ${example}`.trimEnd());
  return addFlags(new Command(name), own, [toggle("--json", "print JSON")], connection)
    .description(description)
    .addHelpText("after", `\nExamples:\n${lines.join("\n")}`);
}

export function printJson(value: unknown, indent = 2): void {
  console.log(printableJson(JSON.stringify(value, null, indent)));
}
