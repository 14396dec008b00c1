import { invalid, quote } from "../errors.js";
import type { Board } from "./board.js";
import {
  EDGE_KINDS,
  type Graph,
  type InputLocation,
  inputsOf,
  outputsOf,
  topologicalOrder,
  type Vertex,
  vertexNamed,
} from "./graph.js";

export interface Placement {
  vertex: string;
  index: number;
  node: string;
}

/** The cost of reading from another node. */
export interface Link {
  latencyMs: number;
  bytesPerSecond: number;
}

/** A node without room is passed over for the next. */
export function roundRobin(graph: Graph, board: Board): void {
  const groups = graph.mode === "BATCH" ? siblingGroups(graph) : graph.vertices.map((vertex) => [vertex]);
  for (const group of groups) {
    let cursor = 0;
    for (const vertex of group) {
      for (let index = 0; index < vertex.parallelism; index++) {
        const start = cursor++ % board.nodes.length;
        board.place(vertex, index, [...board.nodes.slice(start), ...board.nodes.slice(0, start)]);
      }
    }
  }
}

/** Each source alone, and the children of each vertex that no earlier vertex has. */
function siblingGroups(graph: Graph): Vertex[][] {
  const grouped = new Set<string>();
  return topologicalOrder(graph).flatMap((vertex) => {
    const children = new Set(outputsOf(graph, vertex.name).map(({ to }) => to));
    const siblings = graph.vertices.filter(({ name }) => children.has(name) && !grouped.has(name));
    for (const { name } of siblings) grouped.add(name);
    return grouped.has(vertex.name) ? [siblings] : [[vertex], siblings];
  });
}

export function firstFit(graph: Graph, board: Board): void {
  for (const vertex of graph.vertices.toSorted((a, b) => (b.resources.memory ?? 0) - (a.resources.memory ?? 0))) {
    for (let index = 0; index < vertex.parallelism; index++) board.place(vertex, index, board.nodes);
  }
}

/** What no vertex has measured is taken to be this much for each instance of a source. */
const UNKNOWN_INPUT_BYTES = 1024 * 1024;

/**
 * An instance's input is what its vertex locates, and what the instances that feed it send: as many bytes as they
 * read. Among nodes of equal cost, the one with the fewest instances wins.
 */
export function dataLocality(graph: Graph, board: Board, link: Link): void {
  const bytesRead = new Map<string, number[]>();
  const sentBy = (from: string, index: number, share: number): InputLocation => ({
    node: board.nodeOf(from, index) ?? "",
    bytes: (bytesRead.get(from)?.[index] ?? 0) * share,
  });
  for (const vertex of topologicalOrder(graph)) {
    const edges = inputsOf(graph, vertex.name);
    const fromAll = edges.flatMap(({ from, kind }) => {
      const share = EDGE_KINDS[kind].splits ? 1 / vertex.parallelism : 1;
      const senders = kind === "direct" ? 0 : vertexNamed(graph, from).parallelism;
      return Array.from({ length: senders }, (_, sender) => sentBy(from, sender, share));
    });
    const read = Array.from({ length: vertex.parallelism }, (_, index) => {
      const direct = edges.filter(({ kind }) => kind === "direct").map(({ from }) => sentBy(from, index, 1));
      const inputs = [...(vertex.locate?.(index) ?? []), ...direct, ...fromAll];
      // Every node pays for all inputs but its own, so the cheapest is the one that saves most.
      const savedMs = new Map<string, number>();
      for (const { node, bytes } of inputs) {
        savedMs.set(node, (savedMs.get(node) ?? 0) + link.latencyMs + (1000 * bytes) / link.bytesPerSecond);
      }
      const cheapestFirst = (a: string, b: string) =>
        (savedMs.get(b) ?? 0) - (savedMs.get(a) ?? 0) || board.countOn(a) - board.countOn(b);
      board.place(vertex, index, board.nodes.toSorted(cheapestFirst));
      return inputs.length === 0 ? UNKNOWN_INPUT_BYTES : inputs.reduce((sum, { bytes }) => sum + bytes, 0);
    });
    bytesRead.set(vertex.name, read);
  }
}

/** Checks a user's placements: every instance once, on a live node, within the resources and the constraints. */
export function followPlacements(graph: Graph, board: Board, placements: readonly Placement[]): void {
  if (!Array.isArray(placements)) throw invalid("The scheduler must return an array of { vertex, index, node }.");
  const refuse = (vertex: string, index: number, why: string) =>
    invalid(`The scheduler's plan is invalid: instance ${index} of vertex ${quote(String(vertex))} ${why}.`);
  const vertices = new Map(graph.vertices.map((vertex) => [vertex.name, vertex]));
  for (const { vertex: name, index, node } of placements as readonly Placement[]) {
    const vertex = vertices.get(name);
    if (!vertex || !Number.isInteger(index) || index < 0 || index >= vertex.parallelism) {
      throw refuse(name, index, "is not in the graph");
    }
    if (board.nodeOf(name, index) !== undefined) throw refuse(name, index, "is placed twice");
    board.place(vertex, index, [String(node)]);
  }
  for (const { name, parallelism } of graph.vertices) {
    for (let index = 0; index < parallelism; index++) {
      if (board.nodeOf(name, index) === undefined) throw refuse(name, index, "is not placed");
    }
  }
}
