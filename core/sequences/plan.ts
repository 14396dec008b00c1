import type { Analysis, Edge } from "./analysis.js";
import type { Mapping } from "./mappers.js";
import type { Mapper } from "./sequence.js";

export interface PlannedCall {
  readonly function: string;
  readonly name?: string | undefined;
  readonly level: number;
  /** The ID of the node that it prefers. Absent when the ordinary scheduler decides. */
  readonly node?: string | undefined;
}

/** What a sequence would do, as plain data. Calls are named by their indexes in `calls`. */
export interface Plan {
  readonly mapper: Mapper;
  readonly calls: readonly PlannedCall[];
  readonly edges: readonly Edge[];
  /** The calls of each level. */
  readonly levels: readonly (readonly number[])[];
  /** The variables that come back. */
  readonly results: readonly string[];
  /** OPT_COMP's estimate of the whole run. */
  readonly makespanMs?: number | undefined;
}

export function planOf<V>(analysis: Analysis<V>, mapper: Mapper, mapping: Mapping): Plan {
  return {
    mapper,
    calls: analysis.steps.map(({ call, level }, index) => ({
      function: call.function,
      name: call.name,
      level,
      node: mapping.nodes[index],
    })),
    edges: analysis.edges,
    levels: analysis.levels,
    results: analysis.results.map(({ variable }) => variable.name),
    makespanMs: mapping.makespanMs,
  };
}
