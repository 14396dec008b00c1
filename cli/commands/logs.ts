import { stripVTControlCharacters } from "node:util";
import { Command } from "commander";
import { connect } from "../../sdk/connect.js";
import { ref } from "../../sdk/ref.js";
import { printJson } from "../client-command.js";
import { type ClientFlags, clientFlags, connectionOf, openTransport } from "../client-flags.js";
import { addFlags, toggle } from "../flags.js";
import { completeId, ID_HELP } from "../ids.js";
import { printable } from "../terminal.js";

const own = [
  toggle("-f, --follow", "go on until the task ends"),
  toggle("--json", "print each entry as a line of JSON"),
];

export const logs = addFlags(new Command("logs"), clientFlags(), own)
  .description("print what a task wrote to the console")
  .argument("<id>", ID_HELP)
  .addHelpText("after", "\nExample:\n  taskfleet logs -f 5f3a09c2")
  .action(async (prefix: string, flags: ClientFlags & { follow?: boolean; json?: boolean }) => {
    const id = await completeId(openTransport(flags), prefix);
    connect(connectionOf(flags));
    let [attempt, isEmpty] = [0, true];
    for await (const entry of ref(id).logs({ follow: flags.follow })) {
      isEmpty = false;
      if (flags.json) {
        printJson(entry, 0);
        continue;
      }
      if ((entry.attempt ?? 0) !== attempt) console.error(`--- attempt ${(attempt = entry.attempt ?? 0)}`);
      process.stdout.write(printable(stripVTControlCharacters(entry.text ?? "").replaceAll("\r\n", "\n")));
    }
    if (isEmpty && !flags.json) console.error("It has written nothing.");
  });
