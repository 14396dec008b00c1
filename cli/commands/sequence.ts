import { Command } from "commander";
import { clientFlags } from "../client-flags.js";
import { addFlags, filled, flag, toggle, typedOnly } from "../flags.js";
import type { SequenceFlags } from "../sequence/action.js";

export const sequence = addFlags(new Command("sequence"), clientFlags(), [
  toggle("--plan", "print what would run, and run nothing"),
  flag("--format <format>", "of the plan (default: text)").choices(["text", "json", "mermaid", "dot"]),
  toggle("--json", "short for --format json; results are always JSON"),
  flag("--mapper <name>", "overrides the file's: AGENT, ROUND_ROBIN, AVERAGE, OPT_COMM or OPT_COMP"),
  toggle("--detach", "print the run's ID once it is stored, and do not wait"),
  typedOnly(flag("--attach <id>", "in place of a file: wait for this run, and print its results", filled)),
  typedOnly(flag("--cancel <id>", "in place of a file: cancel this run", filled)),
])
  .description("run a sequence written in YAML or JSON, and print its results as JSON")
  .argument("[file]", "the sequence")
  .addHelpText(
    "after",
    "\nExamples:\n  taskfleet sequence steps.yaml\n  taskfleet sequence steps.yaml --plan --format dot",
  )
  .action(async (file: string | undefined, flags: SequenceFlags) => {
    await (await import("../sequence/action.js")).sequenceAction(file, flags);
  });
