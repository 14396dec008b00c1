import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { analyse } from "../../../core/sequences/analysis.js";
import { BYTES_PER_MS, estimateCosts } from "../../../core/sequences/costs.js";
import { scheduleByHeft } from "../../../core/sequences/heft.js";
import { mapCalls } from "../../../core/sequences/mappers.js";
import { MAPPERS, parseMapper } from "../../../core/sequences/sequence.js";
import { call, fleetOf, IN, INOUT, OUT, randomSequence } from "./notation.js";

const map = (mapper, fleet, calls, variables = []) => mapCalls(analyse({ variables, calls }), mapper, fleet);
const writers = (count) => Array.from({ length: count }, (_, index) => call(OUT(`v${index}`)));

test.each([
  ["ROUND_ROBIN", 7, "0120120"],
  ["AVERAGE", 7, "0001122"],
  ["AVERAGE", 8, "00011122"],
  ["AVERAGE", 2, "01"],
  ["AGENT", 7, ""],
])("%s puts %i calls on 3 nodes as %s", (mapper, count, nodes) => {
  expect(map(mapper, fleetOf(3), writers(count)).nodes.join("")).toBe(nodes);
});

test("each level starts again at the first node", () => {
  const calls = [...writers(2), call(IN("v0")), call(IN("v1"))];
  expect(map("ROUND_ROBIN", fleetOf(3), calls).nodes.join("")).toBe("0101");
});

test.each(MAPPERS)("%s prefers nothing when there are no nodes, and ignores the order of joining", (mapper) => {
  expect(map(mapper, fleetOf(0), writers(3)).nodes).toEqual([]);
  const reversed = { ...fleetOf(3), nodes: fleetOf(3).nodes.toReversed() };
  expect(map(mapper, reversed, writers(5))).toEqual(map(mapper, fleetOf(3), writers(5)));
});

test("a mapper's name is read in any case, and an unknown one is refused", () => {
  expect(parseMapper("opt-comm")).toBe("OPT_COMM");
  expect(() => parseMapper("FASTEST")).toThrow(/no mapper "FASTEST". Use one of AGENT, /);
});

describe("OPT_COMM", () => {
  test("follows the larger input, by declared or by measured size", () => {
    const calls = [call(OUT("a")), { ...call(OUT("b")), function: "big" }, call(IN("a"), IN("b"))];
    const measured = fleetOf(2, { measured: { big: { resultBytes: 1e6 } } });
    expect(map("OPT_COMM", measured, calls).nodes.join("")).toBe("011");
    expect(map("OPT_COMM", measured, calls, [{ name: "a", sizeBytes: 2e6 }]).nodes.join("")).toBe("010");
  });

  test("keeps chains on their nodes, whatever order their calls come in", () => {
    const calls = [...writers(4), ...[3, 0, 2, 1].map((index) => call(INOUT(`v${index}`)))];
    const { nodes } = map("OPT_COMM", fleetOf(2), calls);
    expect(nodes.slice(4)).toEqual([3, 0, 2, 1].map((index) => nodes[index]));
  });

  test("starts calls that feed the same call on the same node", () => {
    const calls = [...writers(4), call(IN("v0"), IN("v2")), call(IN("v1"), IN("v3"))];
    expect(map("OPT_COMM", fleetOf(2), calls).nodes.join("")).toBe("010101");
  });

  test("gives no node more than its share of a level", () => {
    fc.assert(
      fc.property(randomSequence, fc.integer({ min: 1, max: 4 }), (sequence, count) => {
        const analysis = analyse(sequence);
        const { nodes } = mapCalls(analysis, "OPT_COMM", fleetOf(count));
        expect(nodes).not.toContain(undefined);
        for (const level of analysis.levels) {
          const loads = level.map((one) => level.filter((other) => nodes[other] === nodes[one]).length);
          expect(Math.max(...loads)).toBeLessThanOrEqual(Math.ceil(level.length / count));
        }
      }),
      { seed: 7, numRuns: 300 },
    );
  });
});

describe("OPT_COMP", () => {
  test("schedules the example of Topcuoglu, Hariri and Wu in 80", () => {
    const durations = [
      [14, 13, 11, 13, 12, 13, 7, 5, 18, 21],
      [16, 19, 13, 8, 13, 16, 15, 11, 12, 7],
      [9, 18, 19, 17, 10, 9, 11, 14, 20, 16],
    ];
    const edges =
      "1 2 18,1 3 12,1 4 9,1 5 11,1 6 14,2 8 19,2 9 16,3 7 23,4 8 27,4 9 23,5 9 13,6 8 15,7 10 17,8 10 11,9 10 13"
        .split(",")
        .map((name) => [name, ...name.split(" ").map(Number)]);
    const variables = edges.map(([name, , , cost]) => ({ name, sizeBytes: cost * BYTES_PER_MS }));
    const calls = durations[0].map((_, index) => ({
      ...call(
        ...edges.filter(([, , to]) => to === index + 1).map(([name]) => IN(name)),
        ...edges.filter(([, from]) => from === index + 1).map(([name]) => OUT(name)),
      ),
      durationMsOnNode: new Map(durations.map((row, node) => [String(node), row[index]])),
    }));
    const { nodes, makespanMs } = map("OPT_COMP", fleetOf(3), calls, variables);
    expect(nodes.map((node) => `P${Number(node) + 1}`).join(" ")).toBe("P3 P1 P3 P2 P3 P2 P3 P1 P2 P2");
    expect(makespanMs).toBe(80);
  });

  test("uses measured durations, and every slot of a node", () => {
    const measured = { slow: { durationMs: 30 }, f: { durationMs: 10 } };
    const calls = [...writers(3), { ...call(), function: "slow" }];
    expect(map("OPT_COMP", fleetOf(2, { measured }), calls)).toEqual({ nodes: ["1", "1", "1", "0"], makespanMs: 30 });
    expect(map("OPT_COMP", fleetOf(1, { measured, slots: 2 }), calls).makespanMs).toBe(30);
  });

  test("fills an idle gap", () => {
    const lasting = (durationMs, ...args) => ({ ...call(...args), durationMs });
    const calls = [lasting(10, OUT("a")), lasting(10, IN("a")), lasting(10, IN("a")), lasting(9)];
    expect(map("OPT_COMP", fleetOf(2), calls, [{ name: "a", sizeBytes: 0 }]).makespanMs).toBe(20);
  });

  test("never books a call before its predecessors, nor a node beyond its slots", () => {
    fc.assert(
      fc.property(randomSequence, fc.integer({ min: 1, max: 2 }), (sequence, slots) => {
        const analysis = analyse(sequence);
        const fleet = fleetOf(2, { slots });
        const bookings = scheduleByHeft(analysis, fleet.nodes, estimateCosts(analysis, fleet));
        for (const [index, { node, startMs }] of bookings.entries()) {
          for (const earlier of analysis.steps[index].predecessors) {
            expect(bookings[earlier].finishMs).toBeLessThanOrEqual(startMs);
          }
          const busy = bookings.filter(
            (each) => each.node === node && each.startMs <= startMs && startMs < each.finishMs,
          );
          expect(busy.length).toBeLessThanOrEqual(slots);
        }
      }),
      { seed: 8, numRuns: 300 },
    );
  });
});
