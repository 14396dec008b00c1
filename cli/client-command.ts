import { Command, type Option } from "commander";
import { type ClientFlags, clientFlags } from "./client-flags.js";
import { addFlags, toggle } from "./flags.js";

export type JsonFlags = ClientFlags & { json?: boolean };

/** A command that calls a gateway and takes `--json`. An example is what follows the command's name. */
export function clientCommand(name: string, description: string, examples: string[], own: Option[] = []): Command {
  const connection = clientFlags().map((option) => option.helpGroup("Connection:"));
  const lines = examples.map((example) => `  taskfleet ${name} ${example}`.trimEnd());
  return addFlags(new Command(name), own, [toggle("--json", "print JSON")], connection)
    .description(description)
    .addHelpText("after", `\nExamples:\n${lines.join("\n")}`);
}

/** JSON leaves DEL and the C1 controls as they are, and some terminals obey those. */
export function printJson(value: unknown): void {
  const escaped = (char: string) => `\\u00${char.charCodeAt(0).toString(16)}`;
  console.log(JSON.stringify(value, null, 2).replace(/[\x7f-\x9f]/g, escaped));
}
