import { invalid, quote } from "../errors.js";
import { didYouMean } from "../suggest.js";
import { Board, type Constraints, type NodePlan, type PlanNode } from "./board.js";
import { type Amounts, amountsOf } from "./demand.js";
import { type Edge, type Graph, type Mode, type Vertex } from "./graph.js";
import { dataLocality, firstFit, followPlacements, type Link, type Placement, roundRobin } from "./schedulers.js";

/** A graph as plain data. */
export interface Outline {
  mode: Mode;
  vertices: { name: string; role: Vertex["role"]; parallelism: number; resources: Amounts }[];
  edges: Required<Edge>[];
}

export interface Plan extends Outline {
  nodes: NodePlan[];
}

/** Says where every instance goes. It must give the same answer for the same graph and nodes. */
export type CustomScheduler = (graph: Outline, nodes: { id: string; resources: Amounts }[]) => readonly Placement[];

const BUILT_IN = { ROUND_ROBIN: roundRobin, FIRST_FIT: firstFit, DATA_LOCALITY: dataLocality };

export type Scheduler = keyof typeof BUILT_IN | CustomScheduler;

export interface PlanOptions extends Constraints {
  scheduler?: Scheduler | undefined;
  link?: Link | undefined;
}

export const DEFAULT_LINK: Link = { latencyMs: 1, bytesPerSecond: 125_000_000 };

/**
 * Places every instance, or refuses. With an earlier plan, a built-in scheduler leaves the instances that are on live
 * nodes where they are, and places only those that are new or whose node died.
 */
export function makePlan(graph: Graph, nodes: readonly PlanNode[], options: PlanOptions = {}, earlier?: Plan): Plan {
  const { scheduler = "ROUND_ROBIN", link = DEFAULT_LINK } = options;
  const board = new Board(nodes, options);
  if (typeof scheduler === "function") {
    const sorted = nodes.toSorted((a, b) => (a.id < b.id ? -1 : 1));
    const shown = sorted.map(({ id, resources }) => ({ id, resources: amountsOf(resources) }));
    followPlacements(graph, board, scheduler(outlineOf(graph), shown));
  } else if (Object.hasOwn(BUILT_IN, scheduler)) {
    if (earlier) keep(graph, board, earlier);
    BUILT_IN[scheduler](graph, board, link);
  } else {
    const name = String(scheduler);
    throw invalid(`There is no scheduler ${quote(name)}.${didYouMean(name.toUpperCase(), Object.keys(BUILT_IN))}`);
  }
  return { ...outlineOf(graph), nodes: board.toPlan() };
}

function keep(graph: Graph, board: Board, earlier: Plan): void {
  const vertices = new Map(graph.vertices.map((vertex) => [vertex.name, vertex]));
  for (const { node, instances } of earlier.nodes) {
    for (const { vertex: name, index } of instances) {
      const vertex = vertices.get(name);
      if (vertex && index < vertex.parallelism && board.hasRoom(vertex, node)) board.place(vertex, index, [node]);
    }
  }
}

function outlineOf({ mode, vertices, edges }: Graph): Outline {
  return {
    mode,
    vertices: vertices.map(({ name, role, parallelism, resources }) => ({
      name,
      role,
      parallelism,
      resources: amountsOf(resources),
    })),
    edges: edges.map(({ from, to, kind, windowed = false }) => ({ from, to, kind, windowed })),
  };
}

/** For each vertex, the node of each of its instances. */
export function homesOf(plan: Plan): Map<string, string[]> {
  const homes = new Map(plan.vertices.map(({ name }): [string, string[]] => [name, []]));
  for (const { node, instances } of plan.nodes) {
    for (const { vertex, index } of instances) (homes.get(vertex) ?? [])[index] = node;
  }
  return homes;
}
