import { describe, expect, test } from "vitest";
import { check, type History } from "./history.js";
import { digestOf, stamp } from "./stamp.js";

function soundHistory(): History {
  const a = stamp("a");
  const b = stamp("b", [a]);
  const failure = { label: "c", reason: "TASK_CRASHED", message: "" };
  return {
    calls: [
      { label: "a", id: "1", digest: digestOf("a", []) },
      { label: "b", id: "2", digest: digestOf("b", [a]) },
      { label: "c", id: "3", digest: digestOf("c", []), mayFail: ["TASK_CRASHED"], atMostOnce: true },
    ],
    readings: [{ label: "a", value: a }, { label: "b", value: b }, failure, { label: "a", value: a }, failure],
    starts: ["a", "a", "c"],
  };
}

const failed = (label, reason) => ({ label, reason, message: "" });

describe("a chaos history", () => {
  test("the checker accepts a sound history", () => {
    expect(check(soundHistory())).toEqual([]);
  });

  const corruptions: [string, string, (history: History) => unknown][] = [
    ["a task that vanished", "lost", ({ readings }) => readings.push(failed("a", "UNKNOWN_REFERENCE"))],
    ["a failure with no cause", "wrong", ({ readings }) => (readings[1] = failed("b", "TASK_CRASHED"))],
    ["a value from other inputs", "wrong", ({ readings }) => (readings[1] = { label: "b", value: stamp("b") })],
    ["a value that changed", "committed twice", ({ readings }) => readings.push({ label: "a", value: stamp("a") })],
    [
      "a dependant of a result that was not committed",
      "committed twice",
      ({ readings }) => (readings[1] = { label: "b", value: stamp("b", [stamp("a")]) }),
    ],
    ["a value after a failure", "committed twice", ({ readings }) => readings.push({ label: "c", value: stamp("c") })],
    ["a task that never ended", "stuck", ({ readings }) => readings.splice(1, 1)],
    ["a second run of an at-most-once task", "ran twice", ({ starts }) => starts.push("c")],
  ];

  test.each(corruptions)("the checker finds %s", (_, kind, corrupt) => {
    const history = soundHistory();
    corrupt(history);
    expect(check(history).map((violation) => violation.kind)).toEqual([kind]);
  });
});
