import { task } from "taskfleet";

/** A square matrix, row after row. */
export type Matrix = Float64Array;

export const sideOf = (matrix: Matrix) => Math.sqrt(matrix.length);

export const plus = task("plus", (a: Matrix, b: Matrix): Matrix => a.map((value, at) => value + (b[at] ?? 0)));
export const minus = task("minus", (a: Matrix, b: Matrix): Matrix => a.map((value, at) => value - (b[at] ?? 0)));

export const times = task("times", (a: Matrix, b: Matrix): Matrix => {
  const side = sideOf(a);
  const product = new Float64Array(a.length);
  for (let row = 0; row < a.length; row += side) {
    for (let k = 0; k < side; k++) {
      const factor = a[row + k] ?? 0;
      for (let column = 0; column < side; column++) {
        product[row + column] = (product[row + column] ?? 0) + factor * (b[k * side + column] ?? 0);
      }
    }
  }
  return product;
});
