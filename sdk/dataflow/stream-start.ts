import { vertexNamed } from "../../core/dataflow/graph.js";
import { FleetError, quote } from "../../core/errors.js";
import { blaming } from "./blame.js";
import type { Blueprint } from "./blueprint.js";
import { buildBlueprint } from "./builder.js";
import { CHECKPOINT_FORMAT, type Checkpoint, checkFormat } from "./checkpoint.js";
import type { Host } from "./host.js";
import type { Definition } from "./options.js";

/** Takes the stream over, and gives the checkpoint to go on from: the saved one, or that of a new run. */
export async function openStream(
  definition: Definition,
  args: unknown[],
  host: Host,
): Promise<{ blueprint: Blueprint; checkpoint: Checkpoint }> {
  const saved = await host.checkpoints.open();
  if (saved) checkFormat(saved);
  if (saved && (saved.endedBy ?? host.id) === host.id) {
    const blueprint = buildBlueprint(definition, args, saved.setup.parallelism);
    checkShape(definition.name, saved.shape, shapeOf(blueprint));
    for (const [name, layout] of saved.setup.layouts) {
      const { work } = vertexNamed(blueprint, name);
      if (work.kind === "source") await blaming(`Vertex ${quote(name)}`, () => work.source.verify?.(layout));
    }
    return { blueprint, checkpoint: saved };
  }
  const setup = await host.setUp();
  const blueprint = buildBlueprint(definition, args, setup.parallelism);
  const members = setup.stages.reduce((sum, [head = ""]) => sum + vertexNamed(blueprint, head).parallelism, 0);
  const checkpoint: Checkpoint = {
    format: CHECKPOINT_FORMAT,
    run: host.id,
    setup,
    shape: shapeOf(blueprint),
    epoch: 0,
    now: 0,
    version: 0,
    read: 0,
    late: 0,
    states: new Array<null>(members).fill(null),
    deliveries: [],
    endedBy: null,
  };
  return { blueprint, checkpoint };
}

/** A line for each vertex and edge. The code inside them may change from run to run; this may not. */
function shapeOf({ vertices, edges }: Blueprint): string {
  return [
    ...vertices.map(({ name, parallelism, work }) => `${work.kind} ${name} ×${parallelism}`),
    ...edges.map(({ from, to, kind, window }) => {
      const size = window && (window.by === "count" ? [window.count, window.slide] : [window.lengthMs, window.slideMs]);
      return `${kind} edge ${from} → ${to}${window ? ` by ${window.by} ${size?.join("/")}` : ""}`;
    }),
  ].join("\n");
}

function checkShape(name: string, saved: string, current: string): void {
  if (saved === current) return;
  const [before, now] = [saved.split("\n"), current.split("\n")];
  const at = [...now, ""].findIndex((line, position) => line !== before[position]);
  throw new FleetError(
    "BAD_CONFIGURATION",
    `The graph does not match its checkpoint: it had ${quote(before[at] ?? "nothing")} where it now has ` +
      `${quote(now[at] ?? "nothing")}. Restore the graph, or start afresh with ${quote(`${name}.reset`)}.`,
  );
}
