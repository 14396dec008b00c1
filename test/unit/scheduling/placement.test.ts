import fc from "fast-check";
import { expect, test } from "vitest";
import { planGroups } from "../../../core/scheduling/group-plan.js";
import type { Strategy } from "../../../core/scheduling/groups.js";
import { place } from "../../../core/scheduling/placement.js";
import { fits, plus, type Resources } from "../../../core/scheduling/resources.js";

const rooms = (...frees: Resources[]) => frees.map((free, at) => ({ id: `n${at}`, free }));
const cpus = (...amounts: number[]) => amounts.map((cpu) => ({ cpu }));
const placeNew = (strategy: Strategy, bundles: Resources[], nodes) => place({ strategy, bundles, nodes: [] }, nodes);
const sumOn = (id, bundles, hosts) => bundles.filter((_, at) => hosts[at] === id).reduce((a, b) => plus(a, b), {});

const strategy = fc.constantFrom<Strategy>("PACK", "SPREAD", "STRICT_PACK", "STRICT_SPREAD");
const amounts = (most: number) =>
  fc.record({ cpu: fc.integer({ min: 1, max: most }), gpu: fc.integer({ min: 1, max: 2 }) }, { requiredKeys: ["cpu"] });
const bundleList = fc.array(amounts(4), { minLength: 1, maxLength: 5 });
const nodeList = fc.array(amounts(8), { minLength: 1, maxLength: 4 }).map((frees) => rooms(...frees));

/** Every assignment that fits and keeps the strategy's rule. */
function everyPlacement(rule: Strategy, bundles: Resources[], nodes): string[][] {
  const all = bundles.reduce<string[][]>(
    (heads) => heads.flatMap((head) => nodes.map(({ id }) => [...head, id])),
    [[]],
  );
  const distinct = { STRICT_PACK: 1, STRICT_SPREAD: bundles.length }[rule];
  return all.filter(
    (hosts) =>
      nodes.every(({ id, free }) => fits(sumOn(id, bundles, hosts), free)) &&
      (distinct === undefined || new Set(hosts).size === distinct),
  );
}

test("a group is placed exactly when trying everything finds a place, and that place is valid", () => {
  const property = fc.property(strategy, bundleList, nodeList, (rule, bundles, nodes) => {
    const [hosts, valid] = [placeNew(rule, bundles, nodes), everyPlacement(rule, bundles, nodes)];
    if (valid.length === 0) expect(hosts).toBeUndefined();
    else expect(valid.map(String)).toContain(String(hosts));
  });
  fc.assert(property, { seed: 4, numRuns: 600 });
});

test("with equal bundles, PACK takes the fewest nodes possible and SPREAD the most", () => {
  const property = fc.property(fc.integer({ min: 1, max: 5 }), amounts(3), nodeList, (count, bundle, nodes) => {
    const bundles = Array(count).fill(bundle);
    const counts = everyPlacement("PACK", bundles, nodes).map((hosts) => new Set(hosts).size);
    fc.pre(counts.length > 0);
    expect(new Set(placeNew("PACK", bundles, nodes)).size).toBe(Math.min(...counts));
    expect(new Set(placeNew("SPREAD", bundles, nodes)).size).toBe(Math.max(...counts));
  });
  fc.assert(property, { seed: 4, numRuns: 300 });
});

test("large and scarce bundles get the nodes that they need, and others leave a GPU's node alone", () => {
  const nodes = rooms({ cpu: 4, gpu: 1 }, { cpu: 4 });
  expect(placeNew("PACK", [{ cpu: 4 }, { cpu: 1, gpu: 1 }], nodes)).toEqual(["n1", "n0"]);
  expect(placeNew("PACK", cpus(1), nodes)).toEqual(["n1"]);
  expect(placeNew("STRICT_SPREAD", cpus(1, 4), rooms(...cpus(4, 1)))).toEqual(["n1", "n0"]);
});

test("a lost bundle moves alone: near the others for PACK, and never onto theirs for STRICT_SPREAD", () => {
  const lost = { bundles: cpus(1, 1), nodes: ["n1", ""] };
  const nodes = rooms(...cpus(1, 4));
  expect(place({ ...lost, strategy: "PACK" }, nodes)).toEqual(["n1", "n1"]);
  expect(place({ ...lost, strategy: "STRICT_SPREAD" }, nodes)).toEqual(["n1", "n0"]);
  expect(place({ ...lost, strategy: "STRICT_SPREAD" }, nodes.slice(1))).toBeUndefined();
});

test.each(["PACK", "SPREAD", "STRICT_SPREAD"] as const)("%s places 1,000 bundles, and gives up on a puzzle", (rule) => {
  expect(new Set(placeNew(rule, cpus(...Array(1000).fill(2)), rooms(...cpus(...Array(1000).fill(3))))).size).toBe(1000);
  expect(placeNew(rule, cpus(...Array(101).fill(2)), rooms(...cpus(...Array(100).fill(3))))).toBeUndefined();
});

test("a plan for many groups never gives a node more than it has, and an earlier group goes first", () => {
  const group = fc.record({ strategy, bundles: bundleList, waitedMs: fc.constantFrom(0, 5000) });
  const property = fc.property(fc.array(group, { minLength: 1, maxLength: 12 }), nodeList, (list, nodes) => {
    const groups = list.map((one, at) => ({ ...one, id: String(at), nodes: [] }));
    const half = (free) => ({ ...free, cpu: Math.floor(free.cpu / 2) });
    const busy = nodes.map(({ id, free }) => ({ id, unreserved: free, free: half(free), holdings: [] }));
    const plans = planGroups(groups, busy);
    const given = (id, some) =>
      some.map((plan) => sumOn(id, groups[plan.id].bundles, plan.nodes)).reduce((a, b) => plus(a, b), {});
    for (const { id, free, unreserved } of busy) {
      expect(fits(given(id, plans), unreserved)).toBe(true);
      expect(
        fits(
          given(
            id,
            plans.filter((plan) => !plan.clearWithinMs),
          ),
          free,
        ),
      ).toBe(true);
    }
    expect(plans.find((plan) => plan.id === "0")).toEqual(planGroups(groups.slice(0, 1), busy)[0]);
  });
  fc.assert(property, { seed: 4, numRuns: 300 });
});

test("busy nodes are cleared for a group that has waited, unless what runs there is not likely to end", () => {
  const plan = (waitedMs, ageMs) =>
    planGroups(
      [{ id: "g", strategy: "PACK", bundles: cpus(2), nodes: [], waitedMs }],
      [{ id: "n", free: { cpu: 1 }, unreserved: { cpu: 2 }, holdings: [[ageMs, { cpu: 1 }]] }],
    );
  expect(plan(500, 100)).toEqual([]);
  expect(plan(2000, 100)).toEqual([{ id: "g", nodes: ["n"], clearWithinMs: 2000 }]);
  expect(plan(2000, 60_000)).toEqual([]);
});
