import type { Analysis, Version } from "./analysis.js";

export interface MappedNode {
  readonly id: string;
  /** How many calls it runs at once. */
  readonly slots: number;
}

/** What the fleet has measured of a function: the means of one call. */
export interface Measurement {
  readonly durationMs?: number | undefined;
  readonly resultBytes?: number | undefined;
}

/** What the mappers know of the fleet. */
export interface FleetView<V> {
  readonly nodes: readonly MappedNode[];
  readonly measured: ReadonlyMap<string, Measurement>;
  /** The size of an initial value, if it is known. */
  sizeOf(value: V): number | undefined;
}

export interface Costs<V> {
  durationMs(call: number, node?: MappedNode): number;
  sizeBytes(version: Version<V>): number;
}

/** The assumed speed of a transfer between nodes: about a gigabit a second. */
export const BYTES_PER_MS = 100_000;

// With nothing known, calls are equal and values are equal, so the mappers balance counts.
const UNKNOWN_DURATION_MS = 100;
const UNKNOWN_SIZE_BYTES = 1024;

/** Estimates for the mappers. What the user declared comes first: a measurement is a mean over all arguments. */
export function estimateCosts<V>({ steps }: Analysis<V>, fleet: FleetView<V>): Costs<V> {
  const measured = steps.map(({ call }) => fleet.measured.get(call.function));
  return {
    durationMs(index, node) {
      const call = steps[index]?.call;
      const declared = (node && call?.durationMsOnNode?.get(node.id)) ?? call?.durationMs;
      return declared ?? measured[index]?.durationMs ?? UNKNOWN_DURATION_MS;
    },
    sizeBytes({ variable, writer }) {
      if (writer === undefined) {
        return variable.sizeBytes ?? (variable.initial && fleet.sizeOf(variable.initial.value)) ?? UNKNOWN_SIZE_BYTES;
      }
      const resultBytes = measured[writer]?.resultBytes;
      const share = resultBytes === undefined ? undefined : resultBytes / (steps[writer]?.writes.length ?? 1);
      return variable.sizeBytes ?? share ?? UNKNOWN_SIZE_BYTES;
    },
  };
}
