import type { Edge } from "./analysis.js";
import type { Plan } from "./plan.js";

/** The plan as a Mermaid flowchart, with a box around each level. Edges that do not wait are dotted. */
export function toMermaid(plan: Plan): string {
  // Mermaid reads HTML, Markdown and its own directives inside labels, so all punctuation goes in as entity codes.
  const label = (lines: string[]) =>
    `"${lines.map((line) => line.replace(/[^\p{L}\p{N} ._-]/gu, (sign) => `#${sign.codePointAt(0)};`)).join("<br>")}"`;
  return [
    "flowchart TD",
    ...plan.levels.flatMap((calls, level) => [
      `  subgraph level${level} ["level ${level}"]`,
      ...calls.map((call) => `    c${call}[${label(callLines(plan, call))}]`),
      "  end",
    ]),
    ...plan.edges.map(
      (edge) => `  c${edge.from} ${edge.waits ? "-->" : "-.->"}|${label([edgeLine(edge)])}| c${edge.to}`,
    ),
    "",
  ].join("\n");
}

/** The plan in Graphviz's DOT, with a row for each level. Edges that do not wait are dashed. */
export function toDot(plan: Plan): string {
  const label = (lines: string[]) =>
    `label="${lines.map((line) => line.replace(/["\\]/g, "\\$&").replaceAll("&", "&amp;")).join("\\n")}"`;
  return [
    "digraph sequence {",
    "  node [shape=box];",
    ...plan.levels.flatMap((calls) => [
      "  { rank=same;",
      ...calls.map((call) => `    c${call} [${label(callLines(plan, call))}];`),
      "  }",
    ]),
    ...plan.edges.map((edge) => {
      const style = edge.waits ? "" : ", style=dashed, constraint=false";
      return `  c${edge.from} -> c${edge.to} [${label([edgeLine(edge)])}${style}];`;
    }),
    "}",
    "",
  ].join("\n");
}

function callLines(plan: Plan, index: number): string[] {
  const call = plan.calls[index];
  const lines = [`${index} ${call?.name ?? call?.function}`];
  if (call?.node) lines.push(`on ${call.node}`);
  return lines.map(printable);
}

function edgeLine({ kind, variable }: Edge): string {
  return printable(`${kind} ${variable}`);
}

function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, " ");
}
