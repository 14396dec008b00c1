import { input, type Mapper, output, sequence, type Variable } from "taskfleet";
import { type Matrix, minus, plus, sideOf, times } from "./index.js";

type Four<T> = [T, T, T, T];

/** One level of Strassen's algorithm, written as it would be on one machine: 25 calls. The side must be even. */
export function strassen(a: Matrix, b: Matrix, mapper?: Mapper) {
  const steps = sequence({ mapper });
  const blocks = (name: string, matrix: Matrix) =>
    split(matrix).map((block, at) => steps.variable(name + ["11", "12", "21", "22"][at], block)) as Four<
      Variable<Matrix>
    >;
  const [a11, a12, a21, a22] = blocks("A", a);
  const [b11, b12, b21, b22] = blocks("B", b);

  let count = 0;
  const operator = (operation: typeof plus) => (x: Variable<Matrix>, y: Variable<Matrix>, name?: string) => {
    const result = steps.variable<Matrix>(name ?? `T${++count}`);
    steps.call(operation, input(x), input(y), output(result));
    return result;
  };
  const [add, subtract, multiply] = [operator(plus), operator(minus), operator(times)];

  const m1 = multiply(add(a11, a22), add(b11, b22), "M1");
  const m2 = multiply(add(a21, a22), b11, "M2");
  const m3 = multiply(a11, subtract(b12, b22), "M3");
  const m4 = multiply(a22, subtract(b21, b11), "M4");
  const m5 = multiply(add(a11, a12), b22, "M5");
  const m6 = multiply(subtract(a21, a11), add(b11, b12), "M6");
  const m7 = multiply(subtract(a12, a22), add(b21, b22), "M7");
  const quarters = [
    add(add(m1, m4), subtract(m7, m5), "C11"),
    add(m3, m5, "C12"),
    add(m2, m4, "C21"),
    add(subtract(m1, m2), add(m3, m6), "C22"),
  ];

  return {
    steps,
    run: async (): Promise<Matrix> => {
      // No later call reads the four quarters, so they are what comes back.
      const results = await steps.run();
      return join(quarters.map(({ name }) => results[name] as Matrix));
    },
  };
}

/** Where a row of a quarter starts in the whole. */
function offset(quarter: number, row: number, half: number): number {
  return ((quarter >> 1) * half + row) * 2 * half + (quarter & 1) * half;
}

function split(matrix: Matrix): Matrix[] {
  const half = sideOf(matrix) / 2;
  if (!Number.isInteger(half)) throw new RangeError("The matrix must be square, with an even side.");
  return [0, 1, 2, 3].map((quarter) => {
    const block = new Float64Array(half * half);
    for (let row = 0; row < half; row++) {
      const from = offset(quarter, row, half);
      block.set(matrix.subarray(from, from + half), row * half);
    }
    return block;
  });
}

function join(blocks: Matrix[]): Matrix {
  const matrix = new Float64Array(4 * (blocks[0]?.length ?? 0));
  const half = sideOf(matrix) / 2;
  for (const [quarter, block] of blocks.entries()) {
    for (let row = 0; row < half; row++)
      matrix.set(block.subarray(row * half, (row + 1) * half), offset(quarter, row, half));
  }
  return matrix;
}
