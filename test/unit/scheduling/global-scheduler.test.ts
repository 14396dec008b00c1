import fc from "fast-check";
import { expect, test } from "vitest";
import { route } from "../../../core/scheduling/global-scheduler.js";

const MB = 1_000_000;
const node = (id: string, more = {}) => ({ id, capacity: { cpu: 2 }, free: { cpu: 2 }, queued: 0, ...more });
const task = (objects: [number, ...string[]][], more = {}) => ({
  demand: { cpu: 1 },
  objects: objects.map(([size, ...nodes]) => ({ bytes: size * MB, nodes })),
  ...more,
});
const where = (tasks, nodes, turn?) => route(tasks, nodes, turn).map((destination) => destination?.node ?? "shared");
const idle = [node("a"), node("b"), node("c")];

test("a task goes to the node with the most of its bytes, among those that can hold it", () => {
  const both = task([
    [50, "a"],
    [30, "b"],
    [30, "b"],
  ]);
  expect(where([both], idle)).toEqual(["b"]);
  expect(where([both], [node("a"), node("b", { capacity: { cpu: 0.5 } }), node("c")])).toEqual(["a"]);
});

test("with its bytes nowhere, everywhere or on a dead node, it has no preference", () => {
  expect(where([task([[50]]), task([[50, "a", "b", "c"]]), task([[50, "gone"]])], idle)).toEqual(
    Array(3).fill("shared"),
  );
});

test("tasks queue at their bytes only while the wait costs less than the transfer", () => {
  // 200 MB take a second, in which two CPUs get through four of these, after the two that start at once.
  const tasks = Array(8).fill(task([[200, "a"]], { durationMs: 500 }));
  expect(where(tasks, idle)).toEqual([...Array(6).fill("a"), "shared", "shared"]);
  expect(where([task([[200, "a", "b"]])], [node("a", { queued: 5 }), node("b"), node("c")])).toEqual(["b"]);
});

test("spread takes the nodes in turn, from call to call, and passes over full ones", () => {
  const spread = task([], { spread: true });
  expect(where(Array(4).fill(spread), idle, 1)).toEqual(["b", "c", "a", "b"]);
  expect(where([spread], [node("a", { free: { cpu: 0 } }), node("b")])).toEqual(["b"]);
  expect(where([spread], [])).toEqual(["shared"]);
});

test("spread is even, however many tasks there are", () => {
  const property = fc.property(fc.nat(60), fc.nat(9), (count, turn) => {
    const chosen = where(Array(count).fill(task([], { spread: true })), idle, turn);
    const shares = idle.map(({ id }) => chosen.filter((one) => one === id).length);
    expect(Math.max(...shares) - Math.min(...shares)).toBeLessThanOrEqual(1);
  });
  fc.assert(property, { seed: 4 });
});
