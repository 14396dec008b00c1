import { describeAmounts } from "./demand.js";
import type { Plan } from "./plan.js";

/** The plan for a terminal: the edges, the chains that run as one task, and each node's instances and total. */
export function printPlan(plan: Plan, stages: readonly (readonly string[])[]): string {
  const parallelism = new Map(plan.vertices.map((vertex) => [vertex.name, vertex.parallelism]));
  const end = (name: string) => `${name} ×${parallelism.get(name)}`;
  const lines = [
    `${plan.mode} graph`,
    ...plan.edges.map((edge) => `  ${end(edge.from)} → ${end(edge.to)}: ${label(edge)}`),
  ];
  lines.push("tasks", ...stages.map((names) => `  ${names.join(" + ")}`));
  for (const { node, instances, total } of plan.nodes) {
    lines.push(`node ${node}${inBrackets(describeAmounts(total))}`);
    for (const { name, resources } of plan.vertices) {
      const indexes = instances.filter(({ vertex }) => vertex === name).map(({ index }) => index);
      const each = describeAmounts(resources);
      if (indexes.length > 0) lines.push(`  ${name}: ${indexes.join(", ")}${inBrackets(each && `${each} each`)}`);
    }
  }
  return `${lines.join("\n")}\n`;
}

/** The plan in Graphviz's DOT: a box for each vertex, which says where its instances are, inside one for each task. */
export function drawPlan(plan: Plan, stages: readonly (readonly string[])[]): string {
  const ids = new Map(plan.vertices.map(({ name }, position) => [name, `v${position}`]));
  const text = (lines: string[]) => JSON.stringify(lines.join("\n").replaceAll("&", "&amp;"));
  const box = (name: string) => {
    const places = plan.nodes.flatMap(({ node, instances }) => {
      const indexes = instances.filter(({ vertex }) => vertex === name).map(({ index }) => index);
      return indexes.length === 0 ? [] : [`${node}: ${indexes.join(", ")}`];
    });
    return `    ${ids.get(name)} [label=${text([name, ...places])}];`;
  };
  return [
    "digraph dataflow {",
    "  node [shape=box];",
    ...stages.flatMap((names, stage) => [
      `  subgraph cluster${stage} {`,
      "    style=dashed;",
      ...names.map(box),
      "  }",
    ]),
    ...plan.edges.map((edge) => `  ${ids.get(edge.from)} -> ${ids.get(edge.to)} [label=${text([label(edge)])}];`),
    "}",
    "",
  ].join("\n");
}

function label({ kind, windowed }: Plan["edges"][number]): string {
  return windowed ? `windowed ${kind}` : kind;
}

function inBrackets(text: string): string {
  return text && ` (${text})`;
}
