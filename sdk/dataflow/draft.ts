import { type Demand, toResources } from "../../core/dataflow/demand.js";
import type { EdgeRule } from "../../core/dataflow/edge-rule.js";
import { type InputLocation, type Mode } from "../../core/dataflow/graph.js";
import { invalid, quote } from "../../core/errors.js";
import type { Work, WorkVertex } from "./blueprint.js";
import { FolderUse } from "./connectors/folder-use.js";

export interface VertexOptions {
  /** Unique in the graph. Plans and errors use it. By default, the operation's name with a number if needed. */
  name?: string;
  parallelism?: number;
  /** What each instance needs. */
  resources?: Demand;
  /** Where an instance's data is, for the DATA_LOCALITY scheduler. */
  locate?: (index: number) => readonly InputLocation[];
}

/** A vertex, as the start of an edge. */
export interface Outlet {
  draft: Draft;
  vertex: WorkVertex;
}

export type Input = [from: Outlet, edge: Omit<EdgeRule, "from" | "to">];

/** The graph while `build` adds to it. */
export class Draft {
  readonly vertices: WorkVertex[] = [];
  readonly edges: EdgeRule[] = [];
  readonly folders = new FolderUse();
  /** For a vertex whose edge does not settle its own. */
  readonly parallelism: number;
  readonly mode: Mode;

  constructor(mode: Mode, parallelism: number) {
    this.mode = mode;
    this.parallelism = parallelism;
  }

  add(operation: string, work: Work, options: VertexOptions, parallelism: number, ...inputs: Input[]): Outlet {
    const name = options.name ?? this.freeName(operation);
    const vertex: WorkVertex = {
      name,
      role: work.kind === "source" ? "source" : work.kind === "sink" || work.kind === "result" ? "sink" : "compute",
      parallelism: options.parallelism ?? parallelism,
      resources: toResources(options.resources ?? {}, `Vertex ${quote(String(name))}`),
      locate: options.locate,
      work,
    };
    this.vertices.push(vertex);
    for (const [from, edge] of inputs) {
      if (from.draft !== this) throw invalid(`Vertex ${quote(name)} has an input from another dataflow.`);
      this.edges.push({ ...edge, from: from.vertex.name, to: name });
    }
    return { draft: this, vertex };
  }

  private freeName(operation: string): string {
    const taken = new Set(this.vertices.map(({ name }) => name));
    let name = operation;
    for (let number = 2; taken.has(name); number++) name = `${operation} ${number}`;
    return name;
  }
}
