import { expect, test, vi } from "vitest";
import { startDriver } from "../../bench/driver.js";
import { measure } from "../../bench/measure.js";
import { rowOf } from "../../bench/report.js";
import { WORKLOADS } from "../../bench/workloads.js";

const named = (name) => WORKLOADS.find((workload) => workload.name === name);
const figure = (figure) => ({ figure, rounds: [figure], first: figure });

test("the figure is the median of the rounds after the warm-up", async () => {
  const timesMs = [2000, 2500, 500, 100, 250];
  const run = async ({ size, seed }) => ({ timesMs: [timesMs.shift()], results: [seed + size] });
  const measured = await measure(() => ({ run, stop: vi.fn() }), named("chain"), 3);
  expect(measured).toEqual({ figure: 4000, rounds: [2000, 10_000, 4000], first: 500 });
});

test.each([
  [[7], /Result 0 is 7/],
  [[], /0 results, not 1/],
])("the results %j give no figure, and the system is stopped", async (results, message) => {
  const driver = { run: async () => ({ timesMs: [1], results }), stop: vi.fn() };
  await expect(measure(() => driver, named("chain"), 3)).rejects.toThrow(message);
  expect(driver.stop).toHaveBeenCalledOnce();
});

test("a driver that dies is reported with its output", async () => {
  const start = () => startDriver(["sh", "-c", "echo out of luck >&2"]);
  await expect(measure(start, named("chain"), 1)).rejects.toThrow(/out of luck/);
});

test("the lead is over the best peer: the highest rate, or the shortest time", () => {
  const cells = { taskfleet: figure(8), bullmq: figure(4), ray: figure(2), broken: { error: "no" }, unable: null };
  expect(rowOf(named("chain"), cells).lead).toEqual({ ratio: 2, over: "bullmq" });
  expect(rowOf(named("round-trip"), cells).lead).toEqual({ ratio: 0.25, over: "ray" });
  expect(rowOf(named("chain"), { taskfleet: figure(8), bullmq: null }).lead).toBeUndefined();
});
