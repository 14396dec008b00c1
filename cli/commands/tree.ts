import type { GetGraphResponse, GraphEdge } from "../../proto/gen/index.js";
import { clientCommand, type JsonFlags, printJson } from "../client-command.js";
import { openTransport } from "../client-flags.js";
import { flag, toggle, wholeNumber } from "../flags.js";
import { completeId, ID_HELP, shortId } from "../ids.js";
import { callText, stateText } from "../task-text.js";
import { printable } from "../terminal.js";

type TreeFlags = JsonFlags & { depth: number; limit: number; dependants?: boolean };
type Branch = [task: number, relation: string];

const own = [
  toggle("--dependants", "go the other way: what depends on it, and its parents"),
  flag("--depth <levels>", "how far to go", wholeNumber(1, 1000)).default(10),
  flag("-n, --limit <count>", "the most tasks to read", wholeNumber(1, 5000)).default(1000),
];

export const tree = clientCommand(
  "tree",
  "show what a task depends on, and the tasks that it submitted",
  ["5f3a09c2", "5f3a09c2 --dependants --depth 2"],
  own,
)
  .argument("<id>", ID_HELP)
  .action(async (prefix: string, flags: TreeFlags) => {
    const transport = openTransport(flags);
    const request = { id: await completeId(transport, prefix), depth: flags.depth, maxTasks: flags.limit };
    const graph = await transport.call("OperationsService", "GetGraph", request);
    if (flags.json) return printJson(graph);
    console.log(printable(draw(graph, flags.dependants ? upwards : downwards).join("\n")));
    if (graph.truncated) console.error("Some tasks may be left out; --limit reads more.");
  });

function downwards({ from = 0, to = 0, kind }: GraphEdge): [number, Branch] {
  return kind === "CHILD" ? [from, [to, "child"]] : [to, [from, kind === "AFTER" ? "after" : "takes"]];
}

function upwards({ from = 0, to = 0, kind }: GraphEdge): [number, Branch] {
  return kind === "CHILD" ? [to, [from, "parent"]] : [from, [to, kind === "AFTER" ? "before" : "feeds"]];
}

function draw({ tasks = [], edges = [] }: GetGraphResponse, follow: (edge: GraphEdge) => [number, Branch]): string[] {
  const branches = tasks.map((): Branch[] => []);
  for (const [task, branch] of edges.map(follow)) branches[task]?.push(branch);
  const lines: string[] = [];
  const drawn = new Set<number>();
  const visit = (position: number, lead: string, indent: string) => {
    const [task = {}, below = []] = [tasks[position], branches[position]];
    const isRepeat = drawn.has(position) && below.length > 0;
    lines.push(`${lead}${shortId(task.id)} ${stateText(task.state)} ${callText(task)}${isRepeat ? " (as above)" : ""}`);
    drawn.add(position);
    for (const [at, [next, relation]] of isRepeat ? [] : below.entries()) {
      const isLast = at === below.length - 1;
      visit(next, `${indent}${isLast ? "└" : "├"} ${relation} `, indent + (isLast ? "  " : "│ "));
    }
  };
  visit(0, "", "");
  return lines;
}
