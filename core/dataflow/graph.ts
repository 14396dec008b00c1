import { wholeNumber } from "../checks.js";
import { invalid, quote } from "../errors.js";
import type { Resources } from "../scheduling/resources.js";

export type Mode = "BATCH" | "STREAMING";

/** Bytes that an instance will read, and the node that has them. */
export interface InputLocation {
  node: string;
  bytes: number;
}

export interface Vertex {
  name: string;
  role: "source" | "compute" | "sink";
  parallelism: number;
  /** What each instance needs. */
  resources: Resources;
  /** Where the data of one instance is, for the data-locality scheduler. */
  locate?: ((index: number) => readonly InputLocation[]) | undefined;
}

export interface Edge {
  from: string;
  to: string;
  kind: EdgeKind;
  windowed?: boolean;
}

export interface Graph<V extends Vertex = Vertex, E extends Edge = Edge> {
  mode: Mode;
  vertices: readonly V[];
  edges: readonly E[];
}

/** `splits`: each message goes to one target of many. `aggregates`: targets emit once all input has arrived. */
export const EDGE_KINDS = {
  direct: { shape: "n to n", splits: false, aggregates: false },
  broadcast: { shape: "1 to n", splits: false, aggregates: false },
  partition: { shape: "m to n", splits: true, aggregates: false },
  "keyed partition": { shape: "m to n", splits: true, aggregates: false },
  reduce: { shape: "m to 1", splits: false, aggregates: true },
  allreduce: { shape: "m to n", splits: false, aggregates: true },
  gather: { shape: "m to 1", splits: false, aggregates: true },
  allgather: { shape: "m to n", splits: false, aggregates: true },
  "keyed reduce": { shape: "m to n", splits: true, aggregates: true },
  "keyed gather": { shape: "m to n", splits: true, aggregates: true },
  join: { shape: "m to n", splits: true, aggregates: true },
} as const;

export type EdgeKind = keyof typeof EDGE_KINDS;

const MAX_VERTICES = 256;
export const MAX_PARALLELISM = 1024;

export function describeEdge(edge: Edge): string {
  return `${edge.kind} edge ${quote(edge.from)} → ${quote(edge.to)}`;
}

export function inputsOf<E extends Edge>(graph: Graph<Vertex, E>, name: string): E[] {
  return graph.edges.filter((edge) => edge.to === name);
}

export function outputsOf<E extends Edge>(graph: Graph<Vertex, E>, name: string): E[] {
  return graph.edges.filter((edge) => edge.from === name);
}

export function vertexNamed<V extends Vertex>(graph: Graph<V>, name: string): V {
  const vertex = graph.vertices.find((candidate) => candidate.name === name);
  if (!vertex) throw invalid(`The graph has no vertex ${quote(name)}.`);
  return vertex;
}

/** Refuses a graph that cannot run, naming the vertex or the edge. */
export function checkGraph(graph: Graph): void {
  if (graph.vertices.length === 0) throw invalid("The graph is empty: it needs a source and a sink.");
  wholeNumber(graph.vertices.length, "The number of vertices", MAX_VERTICES);
  const names = new Set<string>();
  for (const { name, parallelism } of graph.vertices) {
    if (typeof name !== "string" || !/^[^\p{C}]{1,64}$/u.test(name)) {
      throw invalid(`A vertex's name must be 1 to 64 printable characters, not ${quote(String(name))}.`);
    }
    if (names.has(name)) throw invalid(`Two vertices are named ${quote(name)}. Give each its own name.`);
    names.add(name);
    wholeNumber(parallelism, `The parallelism of vertex ${quote(name)}`, MAX_PARALLELISM);
  }
  for (const edge of graph.edges) checkEdge(graph, edge, names);
  topologicalOrder(graph);
  for (const vertex of graph.vertices) checkConnections(graph, vertex);
}

function checkEdge(graph: Graph, edge: Edge, names: ReadonlySet<string>): void {
  const refuse = (why: string) => invalid(`The ${describeEdge(edge)} ${why}.`);
  const missing = [edge.from, edge.to].find((name) => !names.has(name));
  if (missing !== undefined) throw refuse(`names ${quote(missing)}, which is not a vertex`);
  const m = vertexNamed(graph, edge.from).parallelism;
  const n = vertexNamed(graph, edge.to).parallelism;
  const { shape, aggregates } = EDGE_KINDS[edge.kind];
  if ((shape === "n to n" && m !== n) || (shape === "1 to n" && m !== 1) || (shape === "m to 1" && n !== 1)) {
    const hint = shape === "m to 1" ? "" : ". A partition changes the parallelism";
    throw refuse(`goes from ${m} instances to ${n}, but its shape is ${shape}${hint}`);
  }
  if (edge.kind === "join" && graph.mode !== "BATCH") throw refuse("needs a BATCH graph");
  if (edge.windowed && graph.mode !== "STREAMING") throw refuse("has a window, which needs a STREAMING graph");
  if (edge.windowed && !aggregates) throw refuse("has a window, but does not aggregate");
}

function checkConnections(graph: Graph, { name, role }: Vertex): void {
  const refuse = (why: string) => invalid(`Vertex ${quote(name)} ${why}.`);
  const inputs = inputsOf(graph, name);
  const outputs = outputsOf(graph, name);
  if (role === "source" && inputs.length > 0) throw refuse("is a source, and cannot have an input");
  if (role !== "source" && inputs.length === 0) throw refuse("has no input");
  if (role === "sink" && outputs.length > 0) throw refuse("is a sink, and cannot have an output");
  if (role !== "sink" && outputs.length === 0) throw refuse("leads to no sink. End it with collect() or another sink");
  if (inputs.some(({ kind }) => kind === "join")) {
    if (inputs.length !== 2 || inputs.some(({ kind }) => kind !== "join")) {
      throw refuse("is a join, and needs exactly two keyed inputs");
    }
  } else if (inputs.length > 1 && inputs.some(({ kind }) => EDGE_KINDS[kind].aggregates)) {
    throw refuse("aggregates, and can have only one input. Merge the inputs first");
  }
}

/** The vertices, each after all that feed it and otherwise as declared. Refuses a cycle, and spells it out. */
export function topologicalOrder<V extends Vertex>(graph: Graph<V>): V[] {
  const ordered = new Set<V>();
  const visit = (vertex: V, path: readonly string[]): void => {
    if (ordered.has(vertex)) return;
    if (path.includes(vertex.name)) {
      const cycle = [vertex.name, ...path.slice(0, path.indexOf(vertex.name) + 1)];
      throw invalid(`The graph has a cycle: ${cycle.map(quote).join(" → ")}.`);
    }
    for (const edge of inputsOf(graph, vertex.name)) visit(vertexNamed(graph, edge.from), [vertex.name, ...path]);
    ordered.add(vertex);
  };
  for (const vertex of graph.vertices) visit(vertex, []);
  return [...ordered];
}
