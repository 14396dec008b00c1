// Runs each workload on each system, one after another, and prints one table. Progress goes to stderr.
import { writeFileSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { Command, InvalidArgumentError } from "commander";
import { messageOf } from "../core/errors.js";
import { drawChart } from "./chart.js";
import { startDriver } from "./driver.js";
import { measure } from "./measure.js";
import { type Cell, formatCell, formatTable, type Row, rowOf } from "./report.js";
import { type DriverCommand, SYSTEMS } from "./systems/list.js";
import { WORKLOADS } from "./workloads.js";

function someOf<T extends { name: string }>(all: readonly T[]): (text: string) => T[] {
  return (text) =>
    [...new Set(text.toLowerCase().split(/\s*,\s*/))].map((name) => {
      const found = all.find((entry) => entry.name === name);
      if (!found) throw new InvalidArgumentError(`Choose from ${namesOf(all)}.`);
      return found;
    });
}

function namesOf(all: readonly { name: string }[]): string {
  return all.map(({ name }) => name).join(", ");
}

function parseRounds(text: string): number {
  if (!/^[1-9]\d?$/.test(text)) throw new InvalidArgumentError("Give a whole number from 1 to 99.");
  return Number(text);
}

const options = new Command("npm run bench --")
  .option("--only <workloads>", `any of ${namesOf(WORKLOADS)}, with commas between`, someOf(WORKLOADS))
  .option("--systems <systems>", `any of ${namesOf(SYSTEMS)}, with commas between`, someOf(SYSTEMS))
  .option("--rounds <count>", "timed rounds after the warm-up; the figure is their median", parseRounds, 3)
  .option("--json", "print JSON, with every round's figure")
  .option("--chart <file>", "also draw the leads, as SVG")
  .parse()
  .opts<{ only?: typeof WORKLOADS; systems?: typeof SYSTEMS; rounds: number; json?: true; chart?: string }>();

const commands = new Map<string, DriverCommand>();
const skipped: Record<string, string> = {};
for (const system of options.systems ?? SYSTEMS) {
  const prepared = await system.prepare();
  if ("command" in prepared) {
    commands.set(system.name, prepared.command);
  } else {
    skipped[system.name] = prepared.skip;
    console.error(`Skipping ${system.name}: ${prepared.skip}`);
  }
}

const rows: Row[] = [];
for (const workload of options.only ?? WORKLOADS) {
  const cells: Record<string, Cell> = {};
  for (const [name, command] of commands) {
    const cell = await measure(() => startDriver(command), workload, options.rounds).catch((error: unknown) => {
      process.exitCode = 1;
      return { error: messageOf(error) };
    });
    console.error(`${workload.name} on ${name}: ${cell && "error" in cell ? cell.error : formatCell(cell)}`);
    cells[name] = cell;
  }
  rows.push(rowOf(workload, cells));
}

if (options.chart) writeFileSync(options.chart, drawChart(rows));

const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.version}`;
if (options.json) {
  console.log(JSON.stringify({ machine, skipped, rows }, null, 2));
} else {
  console.log(formatTable(rows, [...commands.keys()]));
  console.log(`The median of ${options.rounds} after a warm-up, with every result checked. ${machine}.`);
}
