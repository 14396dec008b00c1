import fc from "fast-check";
import { expect, test } from "vitest";
import { excerptsOf, sourcesIn } from "../../core/tasks/source-lines.js";
import { layOut } from "../../services/dashboard/app/graph/layout.js";
import { folded } from "../../services/dashboard/app/graph/stages.js";

const bundleWith = (map) =>
  Buffer.from(`code\n//# sourceMappingURL=data:application/json;base64,${Buffer.from(map).toString("base64")}\n`);

test("a frame gets the lines of the file whose path ends its own, however the file was saved", () => {
  const map = { sources: ["a.ts", "my lib/a.ts", "x.js"], sourcesContent: ["top", "\uFEFFone\r\ntwo\r\nthree", null] };
  const stack = [
    "Error: at /app/a.ts:1:1",
    "    at inner (/app/node_modules/p/a.ts:1:1)",
    "    at f (file:///app/my%20lib/a.ts:2:7)",
    "    at /app/x.js:1:1",
    "    at /app/a.ts:9:1",
    "    at async /app/a.ts:1:1",
  ];
  expect(excerptsOf(stack.join("\n"), sourcesIn(bundleWith(JSON.stringify(map))))).toEqual([
    { path: "my lib/a.ts", line: 2, firstLine: 1, lines: ["one", "two", "three"] },
    { path: "a.ts", line: 1, firstLine: 1, lines: ["top"] },
  ]);
});

test("a bundle without a readable map has no sources", () => {
  for (const bundle of [Buffer.from("code"), bundleWith("{"), bundleWith('{"sources":7}')]) {
    expect(sourcesIn(bundle).size).toBe(0);
  }
});

test("any graph folds into at most 40 boxes that hold each task once, and can be laid out", () => {
  const sizes = fc.tuple(fc.integer({ min: 1, max: 400 }), fc.integer({ min: 1, max: 80 }));
  const pairs = fc.array(fc.tuple(fc.nat(), fc.nat()), { maxLength: 60, size: "max" });
  fc.assert(
    fc.property(sizes, pairs, ([count, functions], pairs) => {
      const nameOf = (at) => ["__proto__", "constructor"][at % functions] ?? `f${at % functions}`;
      const tasks = Array.from({ length: count }, (_, at) => ({ id: `${at}`, function: nameOf(at) }));
      const graph = folded(
        tasks,
        pairs.map(([from, to]) => ({ from: from % count, to: to % count })),
      );
      expect(graph.stages.length).toBeLessThanOrEqual(40);
      expect(graph.stages.flatMap((stage) => stage.tasks).sort((a, b) => a.id - b.id)).toEqual(tasks);
      const { corners, paths } = layOut(graph);
      expect(new Set(corners.map(({ x, y }) => `${x} ${y}`)).size).toBe(graph.stages.length);
      expect(paths.join()).not.toContain("NaN");
    }),
    { seed: 8, numRuns: 25 },
  );
});

test("a chain of 5,000 tasks is a box for each function", () => {
  const tasks = Array.from({ length: 5000 }, (_, at) => ({ function: at % 2 ? "odd" : "even" }));
  const edges = tasks.slice(1).map((_, at) => ({ from: at, to: at + 1 }));
  expect(folded(tasks, edges).stages.map(({ title, tasks }) => [title, tasks.length])).toEqual([
    ["even", 2500],
    ["odd", 2500],
  ]);
});
