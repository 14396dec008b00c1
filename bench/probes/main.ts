// Measures taskfleet alone, through each interface and on inputs that the main benchmark does not have.
import { execFileSync } from "node:child_process";
import { Argument, Command } from "commander";
import { BenchFleet } from "../fleet.js";
import * as flow from "./flow.js";
import * as growth from "./growth.js";
import * as inputs from "./inputs.js";
import * as interfaces from "./interfaces.js";
import * as largeObject from "./large-object.js";
import * as operations from "./operations.js";
import type { Probe } from "./probe.js";
import * as scale from "./scale.js";
import * as sequences from "./sequences.js";

const PROBES: Record<string, Probe> = {
  ...interfaces,
  ...inputs,
  ...flow,
  ...growth,
  ...scale,
  ...sequences,
  ...largeObject,
  ...operations,
};

const { args } = new Command("npm run bench:probes --")
  .addArgument(
    new Argument("[probes...]", "default: all but soak, which takes ten minutes").choices(Object.keys(PROBES)),
  )
  .parse();
const names = args.length > 0 ? args : Object.keys(PROBES).filter((name) => name !== "soak");

if (names.length > 1) {
  // Each in a process of its own, so that none inherits another's heap.
  for (const name of names) execFileSync(process.execPath, [import.meta.filename, name], { stdio: "inherit" });
} else {
  let fleet: BenchFleet | undefined;
  try {
    const figures = await PROBES[names[0] as string]?.(async (options) => {
      fleet = new BenchFleet({ entry: new URL("./tasks.js", import.meta.url), ...options });
      await fleet.start();
      return fleet;
    });
    for (const [label, figure] of Object.entries(figures ?? {})) {
      console.log(`${figure.toLocaleString("en", { maximumSignificantDigits: 3 }).padStart(10)}  ${label}`);
    }
  } finally {
    await fleet?.stop();
  }
  process.exit(0);
}
