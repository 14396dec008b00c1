import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { toResources } from "../../../core/dataflow/demand.js";
import { checkGraph } from "../../../core/dataflow/graph.js";
import { homesOf, makePlan } from "../../../core/dataflow/plan.js";
import { drawPlan, printPlan } from "../../../core/dataflow/plan-views.js";
import { fuse } from "../../../core/dataflow/stages.js";

const units = (demand) => toResources(demand, "test");
const INSTANCE = { memory: 512, disk: 500, cpu: 2 };
const padding = units({ memory: 2, disk: 12, cpu: 1 });
const nodes = (count, resources = { cpu: 1000, memory: 1e6 }) =>
  Array.from({ length: count }, (_, id) => ({ id: String(id), resources: units(resources) }));

/** `vertices` maps names to a parallelism, or to one with resources; an edge is "a>b" or "a>b:kind". */
function graph(mode, vertices, ...links) {
  const edges = links.map((link) => link.split(/[>:]/)).map(([from, to, kind = "direct"]) => ({ from, to, kind }));
  const roleOf = (name) =>
    !edges.some(({ to }) => to === name) ? "source" : edges.some(({ from }) => from === name) ? "compute" : "sink";
  return {
    mode,
    edges,
    vertices: Object.entries(vertices).map(([name, size]) => {
      const [parallelism, demand = INSTANCE, locate] = [size].flat();
      return { name, role: roleOf(name), parallelism, resources: units(demand), locate };
    }),
  };
}
const contents = (plan) => plan.nodes.map(({ instances }) => instances.map((i) => i.vertex + i.index).join(" "));
const homes = (plan, name) => homesOf(plan).get(name).join("");

describe("round-robin", () => {
  test("in a stream, instance i goes on node i mod W, and a total is the padding plus every instance", () => {
    const plan = makePlan(graph("STREAMING", { a: 3, b: 3 }, "a>b"), nodes(2), { padding });
    expect(contents(plan)).toEqual(["a0 a2 b0 b2", "a1 b1"]);
    expect(plan.nodes[0].total).toEqual({ memory: 2050, disk: 2012, cpu: 9 });
    expect(plan.nodes[0].instances[0].resources).toEqual(INSTANCE);
  });

  test("in a batch, two vertices of 16 put 16 instances on each of two nodes", () => {
    const plan = makePlan(graph("BATCH", { a: 16, b: 16 }, "a>b"), nodes(2), { padding });
    const total = { memory: 8194, disk: 8012, cpu: 33 };
    expect(plan.nodes.map((node) => [node.instances.length, node.total])).toEqual(Array(2).fill([16, total]));
  });

  test("siblings share a cursor, which restarts for the next group", () => {
    const plan = makePlan(graph("BATCH", { s: 3, a: 3, b: 3, c: 3 }, "s>a", "s>b", "b>c"), nodes(2));
    expect(["s", "a", "b", "c"].map((name) => homes(plan, name))).toEqual(["010", "010", "101", "010"]);
  });

  test("a vertex with two parents is placed once", () => {
    const plan = makePlan(graph("BATCH", { A: 1, B: 1, C: 1, D: 1 }, "A>B", "A>C", "B>C", "B>D"), nodes(2));
    expect(contents(plan)).toEqual(["A0 B0 D0", "C0"]);
  });

  test("256 nodes give the same plan in whatever order they joined", () => {
    const wide = graph("STREAMING", { a: 256, b: 256 }, "a>b");
    const expected = makePlan(wide, nodes(256));
    expect(expected.nodes.map(({ instances }) => instances.length)).toEqual(Array(256).fill(2));
    const orders = fc.shuffledSubarray(nodes(256), { minLength: 256 });
    fc.assert(
      fc.property(orders, (joined) => {
        expect(makePlan(wide, joined)).toEqual(expected);
      }),
      { seed: 1, numRuns: 5 },
    );
  });
});

describe("first-fit", () => {
  const sizes = { c: [2, { memory: 300 }], a: [1, { memory: 600 }], b: [2, { memory: 400 }] };
  const options = { scheduler: "FIRST_FIT" };

  test("packs the largest memory first", () => {
    expect(contents(makePlan(graph("BATCH", sizes), nodes(3, { memory: 1000 }), options))).toEqual([
      "a0 b0",
      "b1 c0 c1",
    ]);
  });

  test("needs room in every resource", () => {
    const plan = makePlan(
      graph("BATCH", { a: [3, { memory: 1, disk: 60 }] }),
      nodes(3, { memory: 9, disk: 130 }),
      options,
    );
    expect(contents(plan)).toEqual(["a0 a1", "a2"]);
  });

  test("extends an earlier plan without moving anything", () => {
    const fleet = nodes(3, { memory: 1000 });
    const earlier = makePlan(graph("BATCH", { c: sizes.c }), fleet, options);
    expect(contents(makePlan(graph("BATCH", sizes), fleet, options, earlier))).toEqual(["c0 c1 b0", "a0 b1"]);
  });
});

describe("data locality", () => {
  const options = { scheduler: "DATA_LOCALITY" };

  test("three vertices of 10, at most 10 a node, put 10 on each of three nodes", () => {
    const three = graph("BATCH", { a: 10, b: 10, c: 10 }, "a>b", "b>c:partition");
    const plan = makePlan(three, nodes(3), { ...options, maxInstancesPerNode: 10 });
    expect(plan.nodes.map(({ instances }) => instances.length)).toEqual([10, 10, 10]);
  });

  test("an instance goes to its data, and what it feeds follows", () => {
    const locate = (index) => [{ node: String(2 - index), bytes: 1e9 }];
    const plan = makePlan(graph("BATCH", { a: [2, {}, locate], b: 2 }, "a>b"), nodes(3), options);
    expect([homes(plan, "a"), homes(plan, "b")]).toEqual(["21", "21"]);
  });

  test("weighs the latency of many small reads against the bandwidth of one large one", () => {
    const locate = () => [...Array(5).fill({ node: "0", bytes: 1 }), { node: "1", bytes: 1000 }];
    const on = (link) => homes(makePlan(graph("BATCH", { a: [1, {}, locate] }), nodes(2), { ...options, link }), "a");
    expect(on({ latencyMs: 10, bytesPerSecond: 1e6 })).toBe("0");
    expect(on({ latencyMs: 10, bytesPerSecond: 1e3 })).toBe("1");
  });
});

describe("a user's scheduler", () => {
  const plan = (placements) => () =>
    makePlan(graph("BATCH", { a: 2 }), nodes(2, { cpu: 2, memory: 600 }), {
      scheduler: () => placements.map(([index, node]) => ({ vertex: "a", index, node })),
    });

  test("is given plain amounts and sorted nodes, and is followed", () => {
    const scheduler = ({ vertices: [a] }, [, last]) => {
      expect([a.resources, last.resources.cpu]).toEqual([INSTANCE, 1000]);
      return [0, 1].map((index) => ({ vertex: a.name, index, node: last.id }));
    };
    expect(homes(makePlan(graph("BATCH", { a: 2 }), nodes(2).reverse(), { scheduler }), "a")).toBe("11");
  });

  test.each([
    ['instance 1 of vertex "a" is not placed', [[0, "0"]]],
    [
      'instance 0 of vertex "a" is placed twice',
      [
        [0, "0"],
        [0, "1"],
      ],
    ],
    ['instance 2 of vertex "a" is not in the graph', [[2, "0"]]],
    ['node "9" is not a live node', [[0, "9"]]],
    [
      'Instance 1 of vertex "a" does not fit: node "0" would need cpu 4 in all, and has cpu 2',
      [
        [0, "0"],
        [1, "0"],
      ],
    ],
  ])("is checked: %s", (message, placements) => expect(plan(placements)).toThrow(message));
});

describe.each(["ROUND_ROBIN", "FIRST_FIT", "DATA_LOCALITY"])("%s", (scheduler) => {
  test("refuses what does not fit, naming the instance and the resource or constraint", () => {
    const plan = (fleet, limits) => () => makePlan(graph("BATCH", { a: 3 }), fleet, { scheduler, ...limits });
    expect(plan(nodes(2, { cpu: 9, memory: 1000 }))).toThrow(/^Instance 2 of vertex "a" .* would need memory 1KB/);
    expect(plan(nodes(2), { maxInstancesPerNode: 1 })).toThrow(/Instance 2 .* maxInstancesPerNode, 1/);
    expect(plan(nodes(2), { maxVertexInstancesPerNode: 1 })).toThrow(/Instance 2 .* maxVertexInstancesPerNode, 1/);
    expect(plan([])).toThrow("no node is alive");
  });

  test("places every instance once within the limits, and moves only those of a dead node", () => {
    const size = fc.integer({ min: 1, max: 6 });
    const property = fc.property(size, size, size, fc.constantFrom("BATCH", "STREAMING"), (a, b, c, mode) => {
      const three = graph(mode, { a, b, c }, "a>b:partition", "a>c:partition");
      const options = { scheduler, maxInstancesPerNode: 5, maxVertexInstancesPerNode: 3 };
      const before = makePlan(three, nodes(6), options);
      const after = makePlan(three, nodes(6).slice(1), options, before);
      for (const plan of [before, after]) {
        const placed = contents(plan).join(" ").split(" ");
        expect([placed.length, new Set(placed).size]).toEqual([a + b + c, a + b + c]);
        for (const { instances } of plan.nodes) {
          expect(instances.length).toBeLessThanOrEqual(5);
          for (const name of "abc") expect(instances.filter((i) => i.vertex === name).length).toBeLessThanOrEqual(3);
        }
      }
      for (const name of "abc")
        expect(homes(after, name)).toMatch(new RegExp(`^${homes(before, name).replaceAll("0", "[1-5]")}$`));
    });
    fc.assert(property, { seed: 2 });
  });
});

test.each([
  ['cycle: "b" → "c" → "b"', graph("BATCH", { a: 1, b: 1, c: 1, d: 1 }, "a>b", "b>c", "c>b", "c>d")],
  ['direct edge "a" → "b" goes from 2 instances to 3', graph("BATCH", { a: 2, b: 3 }, "a>b")],
  [
    'broadcast edge "a" → "b" goes from 2 instances to 3, but its shape is 1 to n',
    graph("BATCH", { a: 2, b: 3 }, "a>b:broadcast"),
  ],
  [
    'reduce edge "a" → "b" goes from 2 instances to 2, but its shape is m to 1',
    graph("BATCH", { a: 2, b: 2 }, "a>b:reduce"),
  ],
  ['gather edge "a" → "b" goes from 2', graph("BATCH", { a: 2, b: 2 }, "a>b:gather")],
  ['names "x", which is not a vertex', graph("BATCH", { a: 1 }, "a>x")],
  ['Vertex "b" is a join, and needs exactly two', graph("BATCH", { a: 1, b: 1 }, "a>b:join")],
  ['join edge "a" → "b" needs a BATCH graph', graph("STREAMING", { a: 1, b: 1 }, "a>b:join", "a>b:join")],
  ['Vertex "b" aggregates, and can have only one input', graph("BATCH", { a: 1, b: 1 }, "a>b:reduce", "a>b")],
  ['Vertex "a" leads to no sink', graph("BATCH", { a: 1 })],
  ['parallelism of vertex "a" must be a whole number from 1 to 1024, not 0', graph("BATCH", { a: 0 })],
  ["1 to 64 printable characters", graph("BATCH", { "a\u001b[2J": 1 })],
  ["The graph is empty", graph("BATCH", {})],
])("an invalid graph is refused: %s", (message, invalid) => expect(() => checkGraph(invalid)).toThrow(message));

test("direct edges fuse where the plan keeps both ends together, and the plan can be printed and drawn", () => {
  const fork = graph("BATCH", { s: [3, {}], 'a"': [3, { cpu: 0.5 }], b: [3, {}] }, 's>a"', "s>b");
  const plan = makePlan(fork, nodes(2));
  const stages = fuse(fork, plan, () => false);
  expect(stages).toEqual([["s", 'a"'], ["b"]]);
  expect(printPlan(plan, stages)).toContain('node 0 (cpu 1)\n  s: 0, 2\n  a": 0, 2 (cpu 0.5 each)\n  b: 1\n');
  expect(drawPlan(plan, stages)).toContain('v1 [label="a\\"\\n0: 0, 2\\n1: 1"];');
  expect(drawPlan(plan, stages)).toContain('v0 -> v2 [label="direct"];');
});
