// Runs dataflows at full size, each on a fresh fleet, and checks every result.
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Argument, Command } from "commander";
import { BenchFleet } from "../fleet.js";
import { countWords, gather, joinFiles } from "./batches.js";
import type { Setting } from "./setting.js";
import { latency, recovery, throughput } from "./streams.js";

const RUNS: Record<string, (setting: Setting) => Promise<string>> = {
  "word-count": countWords,
  gather,
  join: joinFiles,
  recovery,
  throughput,
  latency,
};

const command = new Command("npm run bench:dataflow --")
  .addArgument(new Argument("[runs...]", "default: all").choices(Object.keys(RUNS)))
  .option("--scale <fraction>", "of the full sizes", Number, 1)
  .option("--rounds <count>", "timed rounds of word count; the figure is their median", Number, 3)
  .option("--inputs <folder>", "keep the generated files, 2.6 GB, here for the next run")
  .parse();
const options = command.opts<{ scale: number; rounds: number; inputs?: string }>();
if (!(options.scale > 0 && options.rounds >= 1)) command.error("--scale and --rounds must be positive numbers.");

const inputs = options.inputs ? resolve(options.inputs) : mkdtempSync(join(tmpdir(), "tf-inputs-"));
mkdirSync(inputs, { recursive: true });
try {
  for (const [name, run] of Object.entries(RUNS)) {
    if (command.args.length > 0 && !command.args.includes(name)) continue;
    const fleet = new BenchFleet({ entry: new URL("./graphs.js", import.meta.url) });
    try {
      await fleet.start();
      console.log(`${name}: ${await run({ ...options, fleet, inputs })}`);
    } finally {
      await fleet.stop();
    }
  }
} finally {
  if (!options.inputs) rmSync(inputs, { recursive: true });
}
