import { printable } from "./terminal.js";

const LINES = ["top", "bottom", "left", "right", "mid"];
const JOINTS = ["top-mid", "top-left", "top-right", "bottom-mid", "bottom-left", "bottom-right"];
const NO_BORDERS = [...LINES, ...JOINTS, "left-mid", "mid-mid", "right-mid"].map((name) => [name, ""]);

export async function printTable(head: string[], rows: (string | number)[][]): Promise<void> {
  console.log(await formatTable(head, rows));
}

/** Aligned columns, a row on each line. */
export async function formatTable(head: string[], rows: (string | number)[][]): Promise<string> {
  const { default: Table } = await import("cli-table3");
  const table = new Table({
    head,
    chars: { ...Object.fromEntries(NO_BORDERS), middle: "  " },
    style: { head: [], border: [], "padding-left": 0, "padding-right": 0 },
  });
  table.push(...rows.map((row) => row.map((cell) => printable(String(cell)).replace(/[\n\t]/g, " "))));
  return table.toString().replace(/ +$/gm, "");
}
