import type { EdgeRule } from "../../core/dataflow/edge-rule.js";
import type { Graph, Vertex } from "../../core/dataflow/graph.js";
import type { Sink, Source } from "./connectors/connector.js";
import type { Operator } from "./operators.js";

/** Which instance the user's code is running as. */
export interface Instance {
  vertex: string;
  index: number;
  parallelism: number;
  /** From 1. A batch graph has one epoch. */
  epoch: number;
  /** Names this run. A stream keeps it when it resumes, so `run`, `vertex`, `index` and `epoch` identify a write. */
  run: string;
  signal: AbortSignal;
}

/** What a vertex does with its messages. One at the end of a collective edge passes on what the edge gives it. */
export type Work =
  | { kind: "source"; source: Source<unknown> }
  | { kind: "operator"; operator: Operator }
  | { kind: "pass" }
  | { kind: "sink"; sink: Sink<unknown> }
  | { kind: "result"; as: "messages" | "objects" };

export interface WorkVertex extends Vertex {
  work: Work;
}

/** A graph with the user's code in it. Each process makes its own, by calling the user's `build`. */
export interface Blueprint extends Graph<WorkVertex, EdgeRule> {
  /** What `build` returned. */
  returned: unknown;
}
