import { stripVTControlCharacters } from "node:util";
import { Command } from "commander";
import { type ClientFlags, clientFlags } from "../client-flags.js";
import { addFlags, toggle } from "../flags.js";
import { printable } from "../terminal.js";

const own = [
  toggle("-f, --follow", "go on until the task ends"),
  toggle("--json", "print each entry as a line of JSON"),
];

export const logs = addFlags(new Command("logs"), clientFlags(), own)
  .description("print what a task wrote to the console")
  .argument("<id>", "a task's ID, or a Ref's")
  .addHelpText("after", "\nExample:\n  taskfleet logs -f 5f3a09c2")
  .action(async (id: string, flags: ClientFlags & { follow?: boolean; json?: boolean }) => {
    const { connect, ref } = await import("../../sdk/index.js");
    connect(flags);
    let attempt = 0;
    for await (const entry of ref(id).logs({ follow: flags.follow })) {
      if (flags.json) {
        console.log(JSON.stringify(entry));
        continue;
      }
      if ((entry.attempt ?? 0) !== attempt) console.error(`--- attempt ${(attempt = entry.attempt ?? 0)}`);
      process.stdout.write(printable(stripVTControlCharacters(entry.text ?? "").replaceAll("\r\n", "\n")));
    }
  });
