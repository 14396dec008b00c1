import Table from "cli-table3";
import type { Measurement } from "./measure.js";
import type { Workload } from "./workloads.js";

/** Null where the system has no such feature. */
export type Cell = Measurement | { error: string } | null;

export interface Row {
  workload: string;
  title: string;
  unit: string;
  systems: Record<string, Cell>;
  /** Above 1, taskfleet is that many times as fast as the best of the others. */
  lead?: { ratio: number; over: string };
}

export function rowOf(workload: Workload, systems: Record<string, Cell>): Row {
  const row = { workload: workload.name, title: workload.title, unit: workload.rate?.unit ?? "ms", systems };
  const speeds = Object.entries(systems).flatMap(([name, cell]) =>
    cell && "figure" in cell ? [{ name, speed: workload.rate ? cell.figure : 1 / cell.figure }] : [],
  );
  const own = speeds.find(({ name }) => name === "taskfleet");
  const [best] = speeds.filter((entry) => entry !== own).sort((a, b) => b.speed - a.speed);
  return own && best ? { ...row, lead: { ratio: own.speed / best.speed, over: best.name } } : row;
}

export function formatCell(cell: Cell): string {
  if (cell === null) return "n/a";
  return "error" in cell ? "FAILED" : cell.figure.toLocaleString("en-US", { maximumSignificantDigits: 3 });
}

export function formatTable(rows: Row[], systems: string[]): string {
  const table = new Table({
    head: ["workload", "unit", ...systems, "taskfleet's lead"],
    colAligns: ["left", "left", ...systems.map(() => "right" as const), "left"],
    style: { head: [], border: [], compact: true },
  });
  for (const { title, unit, systems: cells, lead } of rows) {
    const figures = systems.map((name) => formatCell(cells[name] ?? null));
    table.push([title, unit, ...figures, lead ? `${lead.ratio.toFixed(2)}x over ${lead.over}` : ""]);
  }
  return table.toString();
}
