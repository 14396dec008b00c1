/** What a system is asked to do once. `seed` differs in every round, so that no system can reuse an answer. */
export interface Round {
  workload: string;
  size: number;
  /** How many times to do it; each is timed. */
  repeats: number;
  seed: number;
}

export interface Outcome {
  /** One for each repeat. */
  timesMs: number[];
  /** Those of all repeats, in order. */
  results: number[];
}

export interface Workload {
  name: string;
  title: string;
  size: number;
  repeats: number;
  /** The figure is `amount` a second, in `unit`. Without this it is the time itself. */
  rate?: { amount: number; unit: string };
  /** The results of one repeat. Repeat `n` of a round starts from `seed + n`. */
  expected(size: number, seed: number): number[];
}

export const STENCIL_WIDTH = 16;
export const STENCIL_MODULUS = 1_000_003;
export const SMALL_OBJECT_BYTES = 100;
export const PAGE_BYTES = 4096;
export const MIB = 2 ** 20;

/** The whole of its round is timed from outside: starting the system, and one `round-trip`. */
export const START_UP = "start-up";

export const range = (size: number, from = 0): number[] => Array.from({ length: size }, (_, index) => from + index);
export const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

/** The next row of a stencil: each cell from the one above it and its two neighbours, round a ring. */
export function nextRow<Above, Cell>(row: Above[], cell: (left: Above, middle: Above, right: Above) => Cell): Cell[] {
  return row.map((middle, at) => cell(row.at(at - 1) as Above, middle, row[(at + 1) % row.length] as Above));
}

const tasks = (amount: number) => ({ amount, unit: "tasks/s" });
const fib = (n: number): number => (n < 2 ? n : fib(n - 1) + fib(n - 2));

/** To add one: an entry here, and a function of the same name in each system that can run it. */
export const WORKLOADS: readonly Workload[] = [
  {
    name: "independent",
    title: "20,000 independent no-op tasks",
    size: 20_000,
    repeats: 1,
    rate: tasks(20_000),
    expected: range,
  },
  { name: "round-trip", title: "submit and get, median", size: 1, repeats: 1000, expected: range },
  {
    name: "chain",
    title: "chain of 1,000",
    size: 1000,
    repeats: 1,
    rate: tasks(1000),
    expected: (size, seed) => [seed + size],
  },
  {
    name: "tree",
    title: "tree over 4,096 leaves",
    size: 4096,
    repeats: 1,
    rate: tasks(2 * 4096 - 1),
    expected: (size, seed) => [sum(range(size, seed))],
  },
  {
    name: "stencil",
    title: "stencil, 16 by 200",
    size: 200,
    repeats: 1,
    rate: tasks(STENCIL_WIDTH * 200),
    expected: (size, seed) =>
      range(size).reduce((row) => nextRow(row, (...above) => sum(above) % STENCIL_MODULUS), range(STENCIL_WIDTH, seed)),
  },
  { name: "cpu", title: "3,000 tasks of 1 ms of CPU", size: 3000, repeats: 1, rate: tasks(3000), expected: range },
  {
    name: "nested",
    title: "fib(8) by nested tasks",
    size: 8,
    repeats: 10,
    rate: tasks(2 * fib(9) - 1),
    // Each of the fib(n + 1) leaves adds the seed.
    expected: (size, seed) => [fib(size) + fib(size + 1) * seed],
  },
  {
    name: "small-objects",
    title: "5,000 puts of 100 bytes, then get",
    size: 5000,
    repeats: 1,
    rate: { amount: 5000, unit: "objects/s" },
    // Each object is its number, padded with zeros.
    expected: range,
  },
  {
    name: "large-object",
    title: "put 64 MiB and read it in a task",
    size: 64,
    repeats: 3,
    rate: { amount: 64, unit: "MiB/s" },
    // Every byte is `seed % 255 + 1`, and the task adds up the first of each page.
    expected: (size, seed) => [((size * MIB) / PAGE_BYTES) * ((seed % 255) + 1)],
  },
  {
    name: "actor-pipeline",
    title: "10,000 pipelined calls to an actor",
    size: 10_000,
    repeats: 1,
    rate: { amount: 10_000, unit: "calls/s" },
    // A call gives its argument plus the number of calls before it.
    expected: range,
  },
  { name: "actor-round-trip", title: "one actor call at a time, median", size: 1, repeats: 1000, expected: range },
  {
    name: "placement-group",
    title: "create and remove a placement group",
    size: 200,
    repeats: 1,
    rate: { amount: 200, unit: "groups/s" },
    // How many were placed. Each takes a whole CPU, so this also needs the removals to work.
    expected: (size) => [size],
  },
  { name: START_UP, title: "from start to the first result", size: 1, repeats: 1, expected: range },
];
