import { plus, type Resources } from "../scheduling/resources.js";
import {
  EDGE_KINDS,
  type Edge,
  type Graph,
  inputsOf,
  outputsOf,
  topologicalOrder,
  type Vertex,
  vertexNamed,
} from "./graph.js";
import { homesOf, type Plan } from "./plan.js";

/**
 * Groups the vertices that run as one task, feeders first. A vertex joins the one before it when its only input is a
 * direct edge, the plan puts both ends on the same nodes, and it does not have to stand `alone`.
 */
export function fuse<V extends Vertex>(graph: Graph<V>, plan: Plan, alone: (vertex: V) => boolean): string[][] {
  const homes = homesOf(plan);
  const groupOf = new Map<string, string[]>();
  for (const vertex of topologicalOrder(graph)) {
    const [edge, second] = inputsOf(graph, vertex.name);
    const fuses =
      edge?.kind === "direct" &&
      !second &&
      !alone(vertex) &&
      homes.get(edge.from)?.every((node, index) => node === homes.get(edge.to)?.[index]);
    const group = (fuses && groupOf.get(edge.from)) || [];
    group.push(vertex.name);
    groupOf.set(vertex.name, group);
  }
  return [...new Set(groupOf.values())];
}

/** Fused vertices. Instance i of the stage is instance i of each. */
export interface Stage<V extends Vertex = Vertex, E extends Edge = Edge> {
  head: V;
  vertices: V[];
  resources: Resources;
  inputs: E[];
  /** The edges that leave the stage. An instance sends one parcel down each lane of each, in this order. */
  outputs: { edge: E; lanes: number }[];
}

export function stageOf<V extends Vertex, E extends Edge>(graph: Graph<V, E>, names: readonly string[]): Stage<V, E> {
  const head = vertexNamed(graph, names[0] ?? "");
  const vertices = names.map((name) => vertexNamed(graph, name));
  return {
    head,
    vertices,
    resources: vertices.reduce<Resources>((sum, { resources }) => plus(sum, resources), {}),
    inputs: inputsOf(graph, head.name),
    outputs: names
      .flatMap((name) => outputsOf(graph, name))
      .filter(({ to }) => !names.includes(to))
      .map((edge) => ({ edge, lanes: EDGE_KINDS[edge.kind].splits ? vertexNamed(graph, edge.to).parallelism : 1 })),
  };
}

/** Of the parcels sent down an edge, by sender and then by lane, those that one target receives. */
export function parcelsFor<P>(edge: Edge, sent: readonly (readonly P[])[], target: number): P[] {
  const senders = edge.kind === "direct" ? sent.slice(target, target + 1) : sent;
  const lane = EDGE_KINDS[edge.kind].splits ? target : 0;
  return senders.flatMap((lanes) => lanes.slice(lane, lane + 1));
}
