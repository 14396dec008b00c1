import type { PlanNode } from "../../core/dataflow/board.js";
import { MAX_PARALLELISM } from "../../core/dataflow/graph.js";
import { makePlan, type Plan } from "../../core/dataflow/plan.js";
import { drawPlan, printPlan } from "../../core/dataflow/plan-views.js";
import { fuse } from "../../core/dataflow/stages.js";
import { quote } from "../../core/errors.js";
import { UNIT } from "../../core/scheduling/resources.js";
import { blaming } from "./blame.js";
import { buildBlueprint } from "./builder.js";
import { type Definition, settingsOf } from "./options.js";

/** What is decided once, before a run begins. */
export interface Setup {
  parallelism: number;
  plan: Plan;
  stages: string[][];
  layouts: [source: string, layout: unknown][];
}

export interface DataflowPlan extends Plan {
  /** The vertices that run as one task. */
  stages: string[][];
  /** For a terminal. */
  text: string;
  /** For Graphviz. */
  dot: string;
}

function decide(definition: Definition, args: unknown[], nodes: readonly PlanNode[]) {
  const { planning } = settingsOf(definition.options);
  const cpus = Math.floor(nodes.reduce((sum, { resources }) => sum + (resources.cpu ?? 0), 0) / UNIT);
  const parallelism = definition.options.parallelism ?? Math.min(Math.max(cpus, 1), MAX_PARALLELISM);
  const blueprint = buildBlueprint(definition, args, parallelism);
  const plan = makePlan(blueprint, nodes, planning);
  // A stream's sink writes only what a checkpoint already holds, so that a repeated epoch has the same messages.
  const stages = fuse(blueprint, plan, ({ work }) => blueprint.mode === "STREAMING" && work.kind === "sink");
  return { blueprint, parallelism, plan, stages };
}

/** The plan that a run would follow now. It touches no source and no sink. */
export function showPlan(definition: Definition, args: unknown[], nodes: readonly PlanNode[]): DataflowPlan {
  const { plan, stages } = decide(definition, args, nodes);
  return { ...plan, stages, text: printPlan(plan, stages), dot: drawPlan(plan, stages) };
}

/** Plans a new run, surveys its sources and prepares its sinks. Whatever can be refused is refused here. */
export async function setUp(definition: Definition, args: unknown[], nodes: readonly PlanNode[]): Promise<Setup> {
  const { blueprint, ...decided } = decide(definition, args, nodes);
  const layouts: Setup["layouts"] = [];
  for (const { name, work } of blueprint.vertices) {
    if (work.kind !== "source" || !work.source.survey) continue;
    layouts.push([name, await blaming(`Vertex ${quote(name)}`, () => work.source.survey?.())]);
  }
  for (const { name, work } of blueprint.vertices) {
    if (work.kind === "sink") await blaming(`Vertex ${quote(name)}`, () => work.sink.prepare?.());
  }
  return { ...decided, layouts };
}
