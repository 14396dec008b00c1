import { expect, test } from "vitest";
import { idealSeconds } from "../../../examples/workflow-replay/list-schedule.js";
import { parseTrace } from "../../../examples/workflow-replay/trace.js";

const traceOf = (...tasks) =>
  JSON.stringify({
    workflow: {
      specification: { tasks: tasks.map(([id, , ...parents]) => ({ id, parents })) },
      execution: { tasks: tasks.map(([id, runtimeInSeconds]) => ({ id, runtimeInSeconds })) },
    },
  });

test("tasks come after their parents, however the trace lists them", () => {
  const { tasks } = parseTrace(traceOf(["c", 1, "a", "b"], ["b", 1, "a"], ["a", 1]));
  expect(tasks.map((task) => task.id)).toEqual(["a", "b", "c"]);
});

test("the ideal schedule starts the longest path first", () => {
  const { tasks } = parseTrace(traceOf(["x", 2], ["y", 2], ["head", 1], ["tail", 3, "head"]));
  expect([1, 2, 9].map((slots) => idealSeconds(tasks, slots))).toEqual([8, 4, 4]);
});

test.each([
  ["{}", /not a WfFormat 1.5 trace/],
  [traceOf(["a", 1, "b"], ["b", 1, "a"]), /cycle/],
  [traceOf(["a", 1, "z"]), /unknown parent, "z"/],
  [traceOf(["a", 1], ["a", 1]), /Two tasks have the ID "a"/],
])("bad trace %# is refused with its cause", (text, message) => {
  expect(() => parseTrace(text)).toThrow(message);
});
