import { invalid } from "../../core/errors.js";
import { isPlainObject } from "../../core/values/shapes.js";

/** Stands, in what `build` returns, for the value that a sink will have when the run ends. */
export class Output<T> {
  /** Only for the compiler. */
  declare readonly type?: T;
  readonly vertex: string;

  constructor(vertex: string) {
    this.vertex = vertex;
  }
}

/** What `build` may return. */
export type Outputs = void | Output<unknown> | Record<string, Output<unknown>>;

export type ResultOf<R> =
  R extends Output<infer T> ? T : R extends object ? { [Name in keyof R]: ResultOf<R[Name]> } : null;

/** Replaces each Output in what `build` returned with its value. */
export function fillOutputs(returned: unknown, valueOf: (vertex: string) => unknown): unknown {
  const fill = (output: unknown) => {
    if (output instanceof Output) return valueOf(output.vertex);
    throw invalid("A dataflow's function returns nothing, what collect() or toObjects() gave, or an object of those.");
  };
  if (returned === undefined) return null;
  if (typeof returned !== "object" || returned === null || !isPlainObject(returned)) return fill(returned);
  return Object.fromEntries(Object.entries(returned).map(([name, output]) => [name, fill(output)]));
}
