import { Command } from "commander";
import { clientFlags } from "../client-flags.js";
import { addFlags, filled, flag, toggle, typedOnly } from "../flags.js";
import type { MapFlags } from "../map-file.js";

const own = [
  typedOnly(flag("--key <key>", "running the command again with the same key repeats no finished call", filled)),
  toggle("--unordered", "print results as they finish"),
  toggle("--keep-going", "print a failure in its result's place, and go on; the exit code is still 1"),
];

export const map = addFlags(new Command("map"), clientFlags(), own)
  .description("call a function on each line of a JSON Lines file, and print a line for each result")
  .argument("<name>", "the function")
  .argument("<file>", "one JSON value on each line, which is the function's argument; - for standard input")
  .addHelpText("after", "\nExample:\n  taskfleet map embed documents.jsonl --key reindex > embeddings.jsonl")
  .action(async (name: string, file: string, flags: MapFlags) =>
    (await import("../map-file.js")).mapFile(name, file, flags),
  );
