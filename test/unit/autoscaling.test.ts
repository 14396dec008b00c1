import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { decideScaling } from "../../core/scheduling/autoscaling.js";
import { fromAmounts } from "../../core/scheduling/resources.js";
import { Pool } from "../../services/autoscaler/pool.js";
import { createLog } from "../../services/host/log.js";

const cpus = (cpu, more = {}) => fromAmounts({ cpu, ...more });
const policy = { worker: cpus(4), min: 0, max: 5, idleMs: 1000, backlogMs: 2000 };
const tasks = (ready, demand = cpus(1), more = {}) => ({
  demand,
  ready,
  upcoming: 0,
  unmeasured: ready,
  workMs: 0,
  waitedMs: 0,
  ...more,
});
const group = (strategy, count, cpu) => ({
  strategy,
  bundles: Array(count).fill(cpus(cpu)),
  nodes: Array(count).fill(""),
});
const node = (id, free, idleMs, more = {}) => ({
  id,
  total: cpus(4),
  free: cpus(free),
  reserved: {},
  idleMs,
  inPool: true,
  ...more,
});
const decide = (situation, over = {}) =>
  decideScaling({ shapes: [], groups: [], nodes: [], starting: 0, leaving: 0, ...situation }, { ...policy, ...over });
const busy = [node("a", 0)];
const quick = (workMs, waitedMs = 0) => [tasks(10_000, cpus(1), { unmeasured: 0, workMs, waitedMs })];

test.each([
  ["nothing", {}, 0],
  ["nine tasks", { shapes: [tasks(9)] }, 3],
  ["nine tasks, with two workers on their way", { shapes: [tasks(9)], starting: 2 }, 1],
  ["tasks that leave gaps", { shapes: [tasks(3, cpus(3))] }, 3],
  ["small tasks that fill the gaps", { shapes: [tasks(3), tasks(3, cpus(3))] }, 3],
  ["more than the most, with one leaving", { shapes: [tasks(1e6)], leaving: 1 }, 4],
  ["tasks that no worker could hold", { shapes: [tasks(5, cpus(1, { gpu: 1 })), tasks(1, cpus(5))] }, 0],
  ["tasks that fit another pool's node", { shapes: [tasks(4)], nodes: [node("x", 4, 0, { inPool: false })] }, 0],
  ["quick tasks and no worker", { shapes: quick(300) }, 1],
  ["quick tasks that are moving", { shapes: quick(300), nodes: busy }, 0],
  ["quick tasks that are stuck", { shapes: quick(300, 2000), nodes: busy }, 1],
  ["a long backlog of quick tasks", { shapes: quick(16_000), nodes: busy }, 2],
  ["a delayed task", { shapes: [tasks(0, cpus(1), { upcoming: 1 })] }, 1],
  ["a packed group", { groups: [group("PACK", 3, 2)] }, 2],
  ["a spread group", { groups: [group("SPREAD", 3, 1)] }, 1],
  ["a strictly spread group", { groups: [group("STRICT_SPREAD", 3, 1)] }, 3],
  ["two groups that can share", { groups: [group("STRICT_SPREAD", 2, 2), group("STRICT_SPREAD", 2, 2)] }, 2],
  ["a group that needs more than the most", { groups: [group("STRICT_SPREAD", 6, 1)] }, 0],
  ["a group too large for one worker", { groups: [group("STRICT_PACK", 3, 2)] }, 0],
  ["a group that also needs a busy node", { groups: [group("STRICT_SPREAD", 5, 1)], nodes: busy }, 4],
])("for %s, the right number start", (_name, situation, start) => {
  expect(decide(situation)).toEqual({ start, drain: [] });
});

test("the longest idle go first, down to the minimum, and none that work is due for", () => {
  const nodes = [node("a", 4, 2000), node("b", 4, 3000), node("c", 4, 10)];
  expect(decide({ nodes }).drain).toEqual(["b", "a"]);
  expect(decide({ nodes }, { min: 2 }).drain).toEqual(["b"]);
  expect(decide({ nodes, shapes: [tasks(0, cpus(4), { upcoming: 2, unmeasured: 2 })] }).drain).toEqual(["b"]);
  expect(decide({}, { min: 2 }).start).toBe(2);
});

test("it keeps within its bounds, drains only its own idle nodes, and asks for nothing twice", () => {
  const count = (max) => fc.integer({ min: 0, max });
  const situations = fc.record({
    shapes: fc.array(
      fc.tuple(count(20), fc.constantFrom(0.5, 1, 3, 5)).map(([n, cpu]) => tasks(n, cpus(cpu))),
      { maxLength: 3 },
    ),
    groups: fc.array(
      fc
        .tuple(fc.constantFrom("PACK", "STRICT_PACK", "STRICT_SPREAD"), count(3), count(3))
        .map(([how, n, cpu]) => group(how, n + 1, cpu + 1)),
      { maxLength: 2 },
    ),
    nodes: fc
      .array(fc.tuple(fc.option(count(2000), { nil: undefined, freq: 2 }), fc.boolean(), count(3)), { maxLength: 5 })
      .map((all) =>
        all.map(([idleMs, inPool, free], at) => node(`n${at}`, idleMs === undefined ? free : 4, idleMs, { inPool })),
      ),
    starting: count(2),
    leaving: count(2),
  });
  const property = fc.property(situations, count(3), (situation, min) => {
    const { start, drain } = decide(situation, { min, max: 8 });
    const own = situation.nodes.filter((one) => one.inPool);
    expect(start).toBeLessThanOrEqual(Math.max(0, 8 - own.length - situation.starting - situation.leaving));
    expect(own.length - drain.length).toBeGreaterThanOrEqual(Math.min(min, own.length));
    for (const id of drain) expect(own.find((one) => one.id === id).idleMs).toBeGreaterThanOrEqual(policy.idleMs);
    expect(decide({ ...situation, starting: situation.starting + start }, { min, max: 8 }).start).toBe(0);
  });
  fc.assert(property, { seed: 7, numRuns: 500 });
});

test("a pool stops what never joins or is lost, spares what comes back, and backs off", async () => {
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => void vi.useRealTimers());
  const [started, stopped] = [[], []];
  const provider = { start: async (name) => void started.push(name), stop: async (name) => void stopped.push(name) };
  const pool = new Pool("auto", provider, 60_000, createLog("test", "silent"));
  pool.grow(3);
  const [back, lost, late] = started;
  pool.observe([{ name: back }, { name: lost }, { name: "auto-gpu-0123abcd" }]);
  pool.observe([]);
  vi.advanceTimersByTime(60_000);
  pool.observe([{ name: back }]);
  await pool.settled();
  expect([stopped, pool.count("serving")]).toEqual([[lost, late], 1]);

  pool.grow(3);
  expect(started).toHaveLength(3);
  vi.advanceTimersByTime(2000);
  pool.grow(3);
  pool.grow(3);
  expect(started).toHaveLength(4);
});
