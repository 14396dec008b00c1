import { invalid, quote } from "../errors.js";

/** Combines two values. It must be associative, and may change and return its first argument. */
export type Reducer<T = unknown> = (a: T, b: T) => T;

const NAMED = {
  sum: (a: number, b: number) => a + b,
  product: (a: number, b: number) => a * b,
  min: (a: number, b: number) => (b < a || Number.isNaN(b) ? b : a),
  max: (a: number, b: number) => (b > a || Number.isNaN(b) ? b : a),
};

/** A function or, for numbers and bigints, the name of one. */
export type Reduction<T> = Reducer<T> | ([T] extends [number | bigint] ? keyof typeof NAMED : never);

export function reducerOf<T>(reduction: Reduction<T>): Reducer {
  if (typeof reduction === "function") return reduction as Reducer;
  if (!Object.hasOwn(NAMED, reduction)) {
    throw invalid(`A reduction is a function, "sum", "product", "min" or "max", not ${quote(String(reduction))}.`);
  }
  const combine = NAMED[reduction as keyof typeof NAMED];
  return (a, b) => {
    // Text that looks like a number would otherwise be concatenated, or compared letter by letter.
    if (typeof a === "number" ? typeof b !== "number" : typeof a !== "bigint" || typeof b !== "bigint") {
      throw new TypeError(`"${reduction}" needs two numbers or two bigints, and got ${typeof a} and ${typeof b}.`);
    }
    return combine(a as number, b as number);
  };
}
