import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { byRef, flush, get, getTask, ref, wait } from "taskfleet";
import { describe, expect, test } from "vitest";
import {
  count,
  type Death,
  deadly,
  echo,
  fickleParent,
  flaky,
  held,
  hoard,
  linesOf,
  logged,
  pid,
  retriedParent,
  sharing,
  spinning,
} from "../fixtures/faults.js";
import { sharedFleet } from "../harness/fleet.js";
import { attemptsOf, failureOf, reasonOf, untilLogged } from "../harness/outcomes.js";
import { until } from "../harness/until.js";

const flags = ["--cpus", "2", "--kill-after", "300ms", "--executor-memory", "300MB"];
const fleet = sharedFleet({
  entry: "test/fixtures/faults.ts",
  workers: [flags],
  env: { NODE_OPTIONS: "--max-old-space-size=128" },
});
const file = () => fleet.path(randomUUID());
const numbers = (length) => Array.from({ length }, (_, index) => index);

describe("errors", () => {
  test("a thrown error is not retried unless the task asks for it", async () => {
    const log = file();
    expect(await reasonOf(flaky.remote(log, 1))).toBe("TASK_FAILED");
    expect(linesOf(log)).toHaveLength(1);
  });

  test("retries wait longer each time, and the last error is the result", async () => {
    const log = file();
    const doomed = flaky.options({ retries: 3, backoff: 100 }).remote(log, 99);
    expect(await failureOf(doomed)).toMatchObject({ reason: "TASK_FAILED", cause: { message: "not yet" } });
    const times = linesOf(log).map(Number);
    expect(times).toHaveLength(4);
    for (const retry of [0, 1, 2]) expect(times[retry + 1]! - times[retry]!).toBeGreaterThanOrEqual(49 * 2 ** retry);
    const attempts = await attemptsOf(doomed);
    expect(attempts.map((attempt) => attempt.number ?? 0)).toEqual([0, 1, 2, 3]);
    expect(new Set(attempts.map((attempt) => attempt.instanceId)).size).toBe(4);
  });

  test("retries of -1 have no end, and a dependant sees only the last result", async () => {
    expect(await echo.run(flaky.options({ retries: -1, backoff: 0 }).remote(file(), 25))).toBe(25);
  });

  test("an error can forbid its retry, or say when to make it", async () => {
    const [never, later] = [file(), file()];
    expect(await reasonOf(flaky.options({ retries: 5 }).remote(never, 1, false))).toBe("TASK_FAILED");
    expect(linesOf(never)).toHaveLength(1);
    expect(await flaky.options({ retries: 1, backoff: "1h" }).run(later, 1, 300)).toBe(1);
    const [first, second] = linesOf(later).map(Number);
    expect(second! - first!).toBeGreaterThanOrEqual(299);
  });
});

describe("timeouts", () => {
  test("a timeout aborts the signal, and uses up a retry", async () => {
    const log = file();
    const late = held.options({ timeout: 200, retries: 1, backoff: 0 }).remote(log, file());
    expect(await reasonOf(late)).toBe("TASK_TIMED_OUT");
    expect(await attemptsOf(late)).toHaveLength(2);
    expect(await untilLogged(`${log}.aborted`)).toContain("TASK_TIMED_OUT");
  });

  test("a task that ignores its timeout loses its executor", async () => {
    const log = file();
    expect(await reasonOf(spinning.options({ timeout: "1s" }).remote(log, file()))).toBe("TASK_TIMED_OUT");
    await until("its executor is gone", () => !fleet.executors().includes(Number(linesOf(log)[0])));
    expect(linesOf(log)).toHaveLength(1);
  });
});

describe("crashes", () => {
  test("a dead executor is noticed by its own node, which runs the task again", async () => {
    const [log, gate] = [file(), file()];
    const task = held.remote(log, gate);
    process.kill(Number((await untilLogged(log))[0]), "SIGKILL");
    await untilLogged(log, 2);
    writeFileSync(gate, "");
    expect(await task.get()).toBe(1);
    const attempts = await attemptsOf(task);
    expect(attempts.map((attempt) => attempt.nodeId)).toEqual([fleet.workers[0]!.nodeId, fleet.workers[0]!.nodeId]);
    expect(attempts[0]!.failure?.message).toMatch(/its executor was killed \(SIGKILL\)/);
  });

  test.each<[Death, RegExp]>([
    ["exit", /exited with code 7/],
    ["signal", /SIGSEGV/],
    ["memory", /out of memory/],
    ["uncaught", /uncaught error.*from a callback/],
  ])("a task that kills its executor ends with the reason: %s", async (death, message) => {
    const failure = await failureOf(deadly.options({ crashRetries: 0 }).remote(file(), 0, death));
    expect(failure).toMatchObject({ reason: "TASK_CRASHED", message: expect.stringMatching(message) });
  });

  test("a crash is retried three times, and the tasks batched with it run once each", async () => {
    const log = file();
    await get(numbers(200).map((value) => deadly.remote(file(), value)));
    const refs = numbers(300).map((value) => deadly.remote(log, value, value === 150 ? "exit" : undefined));
    await wait(refs, { count: refs.length });
    expect(await reasonOf(refs[150]!)).toBe("TASK_CRASHED");
    expect(await get(refs.toSpliced(150, 1))).toEqual(numbers(300).toSpliced(150, 1));
    const runs = linesOf(log).map(Number);
    expect(runs.toSorted((a, b) => a - b)).toEqual(numbers(300).toSpliced(150, 0, 150, 150, 150));
    for (const mate of [refs[149]!, refs[151]!]) expect(await attemptsOf(mate)).toHaveLength(1);
  });

  test("tasks that share an executor with one that crashes use up no retry", async () => {
    const log = file();
    const refs = numbers(4).map((at) => sharing.options({ crashRetries: 1 }).remote(log, 4, at === 2));
    expect(await get(refs.toSpliced(2, 1))).toEqual(["survived", "survived", "survived"]);
    expect(await reasonOf(refs[2]!)).toBe("TASK_CRASHED");
  });

  test("with crashRetries 0 a task whose executor is killed does not run again", async () => {
    const log = file();
    const task = held.options({ crashRetries: 0 }).remote(log, file());
    process.kill(Number((await untilLogged(log))[0]), "SIGKILL");
    expect(await reasonOf(task)).toBe("TASK_CRASHED");
    expect(linesOf(log)).toHaveLength(1);
  });

  test("an executor that has grown too large is replaced, and its task does not notice", async () => {
    await pid.run();
    const grown = await hoard.run(320 * 2 ** 20);
    await until("it is gone", () => !fleet.executors().includes(grown));
    expect(await pid.run()).not.toBe(grown);
  });
});

describe("IDs", () => {
  test("two equal calls are two tasks", async () => {
    const log = file();
    await get([logged.remote(log, 1), logged.remote(log, 1)]);
    expect(linesOf(log)).toHaveLength(2);
  });

  test("a request that is sent twice is one task", async () => {
    const log = file();
    const args = [{ json: JSON.stringify(log) }, { json: "1" }];
    const request = { parentId: "ab".repeat(20), tasks: [{ function: "logged", args }] };
    const [first] = (await fleet.api.call("TaskService", "Submit", request)).receipts!;
    await ref(first!.returnIds![0]!).get();
    const [second] = (await fleet.api.call("TaskService", "Submit", request)).receipts!;
    expect(second).toEqual({ ...first, deduplicated: true });
    expect(linesOf(log)).toHaveLength(1);
  });

  test("a key names one task from any client, and refuses another spec", async () => {
    const log = file();
    const keyed = logged.options({ key: "invoice-7" });
    expect(await keyed.run(log, 1)).toBe(1);
    fleet.connect();
    expect(await keyed.run(log, 1)).toBe(1);
    expect(linesOf(log)).toHaveLength(1);
    await expect(keyed.run(log, 2)).rejects.toMatchObject({ reason: "ALREADY_EXISTS" });
  });

  test("a put may be repeated with the same bytes, and never with others", async () => {
    const put = (json) => fleet.api.call("ObjectService", "Put", { parentId: "cd".repeat(20), value: { json } });
    const { objectId } = await put("1");
    expect(await put("1")).toEqual({ objectId });
    await expect(put("2")).rejects.toMatchObject({ reason: "ALREADY_EXISTS" });
    expect(await ref(objectId!).get()).toBe(1);
  });

  test("a retried parent finds its children and puts, and a put that differs takes the next ID", async () => {
    const log = file();
    expect(await retriedParent.run(log)).toEqual([2, 1, "same", "attempt 1"]);
    expect(linesOf(log).toSorted()).toEqual(["1", "2"]);
    const [first, second] = linesOf(`${log}.ids`).map((line) => line.split(","));
    expect(second!.slice(0, 2)).toEqual(first!.slice(0, 2));
    expect(await ref(first![2]!).get()).toBe("attempt 0");
  });

  test("a retried parent runs again a child that it had cancelled and freed", async () => {
    const [log, gate] = [file(), file()];
    const parent = fickleParent.remote(log, byRef(held.remote(file(), gate)));
    await untilLogged(log);
    writeFileSync(gate, "");
    expect(await parent.get({ timeout: "20s" })).toBe(0);
  });
});

describe("dependencies", () => {
  test("a task does not start when one that it only has to follow fails", async () => {
    const [log, gate] = [file(), file()];
    await get(numbers(50).flatMap(() => [logged.remote(file(), 0), flaky.remote(file(), 0), echo.remote(0)]));
    const json = (value) => ({ json: JSON.stringify(value) });
    const tasks = [
      { function: "flaky", args: [json(gate), json(1)] },
      { function: "logged", args: [json(log), json(1)], after: [{ earlier: { task: 0 } }] },
    ];
    const { receipts } = await fleet.api.call("TaskService", "Submit", { tasks });
    const follower = ref(receipts![1]!.returnIds![0]!);
    expect(await failureOf(follower)).toMatchObject({ reason: "DEPENDENCY_FAILED", taskId: receipts![0]!.taskId });
    expect((await getTask(follower)).state).toBe("TASK_STATE_FAILED");
    expect(linesOf(log)).toEqual([]);
  });

  test("a quick task with thousands of inputs runs when the last of them is quick too", async () => {
    const done = numbers(1500).map((value) => echo.remote(value));
    await get([...done, ...numbers(50).map(() => count.remote([]))]);
    const last = echo.remote(0, held.remote(file(), fleet.path("inputs")));
    const total = count.remote([...done, last]);
    await getTask(total);
    writeFileSync(fleet.path("inputs"), "");
    expect(await total.get({ timeout: "20s" })).toBe(1501);
  });

  test("Call answers for a task that is too large for one script", async () => {
    const args = numbers(1500).map((value) => ({ objectId: echo.remote(value + 7).id }));
    await flush();
    const { results } = await fleet.api.call(
      "TaskService",
      "Call",
      { function: "echo", args },
      AbortSignal.timeout(20_000),
    );
    expect(results).toMatchObject([{ json: "7" }]);
  });
});
