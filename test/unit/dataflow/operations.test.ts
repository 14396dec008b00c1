import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Grouping } from "../../../core/dataflow/grouping.js";
import { groupBy, newStore, run, unordered } from "./in-process.js";

const parallelism = fc.integer({ min: 1, max: 5 });
const key = fc.constantFrom(0, 1, 2, "1", "a", "__proto__", "constructor", null, [1, 2], { a: 1 });
const rows = fc.array(fc.tuple(key, fc.integer({ min: -9, max: 9 })), { maxLength: 60, size: "max" });
const byKey = (flow) =>
  flow.keyBy(
    ([k]) => k,
    ([, v]) => v,
  );
const grouped = (input) =>
  groupBy(input, ([k]) => JSON.stringify(k)).map(([, all]) => [all[0][0], all.map(([, v]) => v)]);
const withIndex = (flow) => flow.map((message, { index }) => [index, message]);
const times = (n, make) => Array.from({ length: n }, (_, index) => make(index)).flat();

/** Any input, from m instances to n, with room for all of it or with a buffer so small that everything spills. */
function forAnyRun(build, check) {
  const property = fc.asyncProperty(
    rows,
    parallelism,
    parallelism,
    fc.constantFrom(300, "1MB"),
    async (input, m, n, buffer) => {
      const output = await run({ parallelism: n, buffer }, (flow) =>
        build(flow.array(input, { parallelism: m })).collect(),
      );
      check(output, input, n);
    },
  );
  return fc.assert(property, { seed: 4, numRuns: 40 });
}

describe("at any parallelism, an operation equals its plain version", () => {
  test("map, filter, flatMap and compute, in order", () =>
    forAnyRun(
      (flow) =>
        flow
          .map(async ([, v]) => v)
          .filter(async (v) => v > 0)
          .flatMap((v) => [v, -v])
          .compute({ init: () => [], step: (held, v) => [...held, v], end: (held, emit) => held.forEach(emit) }),
      (output, input) => expect(output).toEqual(input.flatMap(([, v]) => (v > 0 ? [v, -v] : []))),
    ));

  test("branches and merge, where one branch changes its messages", () =>
    forAnyRun(
      (flow) => flow.map((row) => row.reverse()).merge(flow.map((row) => row)),
      (output, input) => expect(unordered(output)).toEqual(unordered([...input, ...input.map((r) => r.toReversed())])),
    ));

  test("broadcast", () =>
    forAnyRun(
      (flow) => withIndex(flow.partition({ parallelism: 1 }).broadcast()),
      (output, input, n) => expect(output).toEqual(times(n, (index) => input.map((row) => [index, row]))),
    ));

  test.each([
    ["partition", (flow) => flow.partition(), (row) => row],
    ["keyed partition", (flow) => byKey(flow).partition(), ([k]) => k],
  ])("%s", (_, partition, by) =>
    forAnyRun(
      (flow) => withIndex(partition(flow)),
      (output, input) => {
        expect(unordered(output.map(([, row]) => row))).toEqual(unordered(input));
        for (const [, same] of groupBy(output, ([, row]) => JSON.stringify(by(row)))) {
          expect(new Set(same.map(([index]) => index)).size).toBe(1);
        }
      },
    ),
  );

  test("partition by the user's partitioner", () =>
    forAnyRun(
      (flow) => withIndex(flow.partition({ partitioner: ([, v], n) => Math.abs(v) % n })),
      (output, input, n) => expect(unordered(output)).toEqual(unordered(input.map((r) => [Math.abs(r[1]) % n, r]))),
    ));

  test.each([
    ["sum", (a, b) => a + b],
    ["product", (a, b) => a * b],
    ["min", (a, b) => (a < b ? a : b)],
    ["max", (a, b) => (a > b ? a : b)],
  ])("reduce by %s", (name, plain) =>
    forAnyRun(
      (flow) => flow.map(([, v]) => BigInt(v)).reduce(name),
      (output, input) => expect(output).toEqual(input.length ? [input.map(([, v]) => BigInt(v)).reduce(plain)] : []),
    ),
  );

  test("allreduce, by a function that is not commutative", () =>
    forAnyRun(
      (flow) => flow.map(([, v]) => `${v};`).allreduce((a, b) => a + b),
      (output, input, n) =>
        expect(output).toEqual(input.length ? Array(n).fill(input.map(([, v]) => `${v};`).join("")) : []),
    ));

  test.each(["gather", "allgather"])("%s", (name) =>
    forAnyRun(
      (flow) => withIndex(flow)[name](),
      (output, input, n) => {
        expect(output).toHaveLength(input.length === 0 ? 0 : name === "gather" ? 1 : n);
        for (const all of output) expect(all).toEqual(input.map((row, at) => [all[at][0], [all[at][0], row]]));
      },
    ),
  );

  test("keyed reduce, by a function that changes its first argument", () =>
    forAnyRun(
      (flow) =>
        flow
          .keyBy(
            ([k]) => k,
            ([, v]) => [v],
          )
          .reduce((a, b) => (a.push(...b), a)),
      (output, input) => expect(unordered(output)).toEqual(unordered(grouped(input))),
    ));

  test("keyed count", () =>
    forAnyRun(
      (flow) => byKey(flow).count(),
      (output, input) =>
        expect(unordered(output)).toEqual(unordered(grouped(input).map(([k, all]) => [k, all.length]))),
    ));

  test("keyed gather", () =>
    forAnyRun(
      (flow) => byKey(flow).gather(),
      (output, input) => expect(unordered(output)).toEqual(unordered(grouped(input))),
    ));

  test("keyed gather, sorted and in turns", () =>
    forAnyRun(
      (flow) => flow.keyBy(([, v]) => v).gather({ sorted: true, maxValues: 2, parallelism: 1 }),
      (output, input) => {
        const sorted = groupBy(input, ([, v]) => v).sort(([a], [b]) => a - b);
        const turns = (v, all) => times(Math.ceil(all.length / 2), (turn) => [[v, all.slice(2 * turn, 2 * turn + 2)]]);
        expect(output).toEqual(sorted.flatMap(([v, all]) => turns(v, all)));
      },
    ));

  test.each(["inner", "left", "right", "full"])("%s self-join", (kind) =>
    forAnyRun(
      (flow) => byKey(flow.filter(([, v]) => v < 3)).join(byKey(flow.filter(([, v]) => v > 0)), { kind }),
      (output, input) => {
        const expected = grouped(input).flatMap(([k, values]) => {
          const side = (kept, optional) => (kept.length === 0 && [optional, "full"].includes(kind) ? [null] : kept);
          const [left, right] = [
            side(
              values.filter((v) => v < 3),
              "right",
            ),
            side(
              values.filter((v) => v > 0),
              "left",
            ),
          ];
          return left.flatMap((l) => right.map((r) => [k, l, r]));
        });
        expect(unordered(output)).toEqual(unordered(expected));
      },
    ),
  );
});

test.each([
  ["inner", []],
  ["left", [[null, "f", null]]],
  ["right", [[35, null, "Z"]]],
  [
    "full",
    [
      [null, "f", null],
      [35, null, "Z"],
    ],
  ],
])("the %s join of employees and departments", async (kind, unmatched) => {
  const pairs = (keys, values) => keys.map((k, at) => [k, values[at]]);
  const output = await run({}, (flow) =>
    byKey(flow.array(pairs([31, 33, 33, 34, 34, null], "abcdef")))
      .join(byKey(flow.array(pairs([31, 33, 34, 35], "WXYZ"))), { kind })
      .collect(),
  );
  const matched = [
    [31, "a", "W"],
    [33, "b", "X"],
    [33, "c", "X"],
    [34, "d", "Y"],
    [34, "e", "Y"],
  ];
  expect(unordered(output)).toEqual(unordered([...matched, ...unmatched]));
});

test("a flow joins with itself, on a key too large for memory", async () => {
  const output = await run({ buffer: 2000 }, (flow) => {
    const all = flow.range(200).keyBy(() => "one");
    return all
      .join(all)
      .map(([, left, right]) => left * right)
      .reduce("sum")
      .collect();
  });
  expect(output).toEqual([19_900 ** 2]);
});

test("grouping merges more runs than it can hold open, and keeps each key's order", () => {
  let spills = 0;
  const spill = (items) => (spills++, () => structuredClone(items));
  const grouping = new Grouping({ bufferBytes: 1, spill });
  const numbers = times(1000, (n) => n);
  for (const n of numbers) grouping.add(n % 7, n);
  const groups = Array.from(grouping.groups(true), ({ key, values }) => [key, values]);
  expect(groups).toEqual(groupBy(numbers, (n) => n % 7));
  expect(spills).toBe(2000);
});

test("a keyed reduce combines before it sends", async () => {
  let reductions = 0;
  let sent = 0;
  const adapt = (host) => ({
    ...host,
    start(task) {
      for (const parcel of task.inputs.flat()) void host.get(parcel).then(({ tail }) => (sent += tail.length));
      return host.start(task);
    },
  });
  await run(
    { parallelism: 2 },
    (flow) =>
      flow
        .range(3000)
        .keyBy((n) => n % 3)
        .reduce((a, b) => (reductions++, a + b))
        .collect(),
    { adapt },
  );
  expect([sent, reductions]).toEqual([6, 2997]);
});

test("a run returns named results and objects, and releases what crossed its edges", async () => {
  const store = newStore();
  const { total, parts } = await run(
    { buffer: 500 },
    (flow) => {
      const numbers = flow.range(200).partition();
      return { total: numbers.count().collect(), parts: numbers.toObjects() };
    },
    { store },
  );
  expect(total).toEqual([200]);
  const kept = await Promise.all(store.objects.values());
  expect(kept.filter(Array.isArray)).toHaveLength(parts.length);
  expect(await run({}, (flow) => flow.objects(parts).reduce("sum").collect(), { store })).toEqual([19_900]);
});

const fail = (message) => () => {
  throw new RangeError(message);
};

test.each([
  [
    'Vertex "check", instance 1: bad',
    (flow) =>
      flow
        .range(4)
        .map((n) => n)
        .map((n) => (n === 3 ? fail("bad")() : n), { name: "check" })
        .count()
        .collect(),
  ],
  [
    'Vertex "range", instance 0, on the keyed gather edge "range" → "g": no key',
    (flow) => flow.range(1).keyBy(fail("no key")).gather({ name: "g" }).collect(),
  ],
  ['Vertex "reduce", instance 0: no sum', (flow) => flow.range(2).reduce(fail("no sum")).collect()],
  ['Vertex "sink", instance 0: full', (flow) => flow.range(1).sink(fail("full"))],
  [
    'Vertex "compute", instance 0: no state',
    (flow) =>
      flow
        .range(1, { parallelism: 1 })
        .compute({ init: fail("no state") })
        .collect(),
  ],
  ['"sum" needs two numbers or two bigints, and got string', (flow) => flow.array(["1", "2"]).reduce("sum").collect()],
  [
    "The partitioner returned 2, not a whole number from 0 to 1",
    (flow) =>
      flow
        .range(1)
        .partition({ partitioner: () => 2 })
        .collect(),
  ],
  ['Two vertices are named "a"', (flow) => flow.range(1, { name: "a" }).collect({ name: "a" })],
  [
    'direct edge "range" → "map" goes from 2 instances to 3',
    (flow) => flow.range(1).map(String, { parallelism: 3 }).collect(),
  ],
  ["has a window, which needs a STREAMING graph", (flow) => flow.range(1).window({ count: 2 }).count().collect()],
  [
    'Vertex "range": memory must be bytes or a size',
    (flow) => flow.range(1, { resources: { memory: "lots" } }).collect(),
  ],
  ["A dataflow's function returns nothing, what collect()", (flow) => flow.range(1)],
])("an error names its place: %s", (message, build) => expect(run({}, build)).rejects.toThrow(message));

test("a mistyped option is refused", () =>
  expect(run({ paralelism: 2 }, (flow) => flow.range(1).collect())).rejects.toThrow('Did you mean "parallelism"?'));
