import type { TaskOptions } from "../../proto/gen/index.js";
import { FleetError, quote } from "../errors.js";

export type Mode = "IN" | "INOUT" | "OUT";

export const MAPPERS = ["AGENT", "ROUND_ROBIN", "AVERAGE", "OPT_COMM", "OPT_COMP"] as const;
export type Mapper = (typeof MAPPERS)[number];

/** Throughout this folder, `V` is a user's value in whatever form the caller holds it. Nothing here looks inside one. */
export interface Variable<V> {
  readonly name: string;
  readonly initial?: { readonly value: V } | undefined;
  /** Stands for something outside the fleet, so a write must wait for earlier reads and writes. */
  readonly external?: boolean | undefined;
  /** Makes it a scalar of this type, for conservative mode. */
  readonly scalar?: string | undefined;
  /** The expected size of each of its values, for the mappers. */
  readonly sizeBytes?: number | undefined;
}

export type Argument<V> =
  { readonly mode: "PLAIN"; readonly value: V } | { readonly mode: Mode; readonly variable: string };

export interface Call<V> {
  readonly function: string;
  readonly args: readonly Argument<V>[];
  readonly name?: string | undefined;
  readonly options?: TaskOptions | undefined;
  /** The expected duration, for OPT_COMP. */
  readonly durationMs?: number | undefined;
  /** The same by node ID, for nodes on which it differs. */
  readonly durationMsOnNode?: ReadonlyMap<string, number> | undefined;
}

export interface Sequence<V> {
  /** A variable with nothing to declare may be left out: its first write creates it. */
  readonly variables: readonly Variable<V>[];
  readonly calls: readonly Call<V>[];
  readonly keep?: readonly string[] | undefined;
  readonly mapper?: Mapper | undefined;
  readonly conservative?: boolean | undefined;
  readonly barrier?: boolean | undefined;
}

/** Reads a mapper's name in any letter case, with `-` or `_`. */
export function parseMapper(name: string): Mapper {
  const wanted = name.trim().toUpperCase().replaceAll("-", "_");
  const mapper = MAPPERS.find((known) => known === wanted);
  if (mapper) return mapper;
  throw new FleetError("INVALID_ARGUMENT", `There is no mapper ${quote(name)}. Use one of ${MAPPERS.join(", ")}.`);
}

/** How errors and task listings name a call: `calls[3] (add)`, or `calls[3] "total" (add)`. */
export function describeCall(call: Pick<Call<unknown>, "function" | "name">, index: number): string {
  return `calls[${index}] ${call.name ? `${quote(call.name)} ` : ""}(${quote(call.function).slice(1, -1)})`;
}
