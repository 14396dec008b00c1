import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import type { RetryTasksRequest } from "../../proto/gen/index.js";
import { free, get, put, type Ref, remote, wait } from "../../sdk/index.js";
import { awaitsChildren, noop, returnsChild, step, untilExists } from "../fixtures/operations.js";
import { sharedFleet } from "../harness/fleet.js";
import { until } from "../harness/until.js";

const fleet = sharedFleet({ entry: "test/fixtures/operations.ts" });

const retry = (request: RetryTasksRequest) => fleet.api.call("OperationsService", "RetryTasks", request);
const taskOf = async ({ id }: { id: string }) => (await fleet.api.call("TaskService", "GetTask", { id })).task!;
const settled = (refs: Ref<unknown>[]) => wait(refs, { count: refs.length });

let scenes = 0;
function scene() {
  const [log, broken] = [fleet.path(`log-${++scenes}`), fleet.path(`broken-${scenes}`)];
  writeFileSync(broken, "");
  const runs = () => readFileSync(log, "utf8").trim().split("\n").sort();
  return { log, broken, runs, mend: () => rmSync(broken) };
}

test("a retry runs the failed branch again, though its inputs were freed, and nothing else", async () => {
  const { log, broken, runs, mend } = scene();
  const source = step.remote(log, "source", null);
  const [left, right] = [step.remote(log, "left", broken, source), step.remote(log, "right", null, source)];
  const below = step.remote(log, "below", null, left);
  const join = step.remote(log, "join", null, below, left, right);
  await expect(join.get()).rejects.toMatchObject({ reason: "DEPENDENCY_FAILED" });
  await right.get();
  await free([source, right, below]);
  mend();
  expect(await retry({ ids: [left.id] })).toMatchObject({ retried: 1, skipped: 0 });
  expect(await join.get()).toBe(8);
  expect(runs()).toEqual(["below", "join", "left", "left", "right", "source"]);
  const { attempts, failure } = await taskOf(left);
  expect(attempts!.map((attempt) => attempt.failure?.thrown?.message)).toEqual(["left is broken", undefined]);
  expect(failure).toBeUndefined();
});

test("retrying a dependant retries every failure that it depends on, and can be done again", async () => {
  const { log, broken, runs, mend } = scene();
  const roots = [step.remote(log, "a", broken), step.remote(log, "b", broken)];
  const join = step.remote(log, "join", null, ...roots);
  await settled([...roots, join]);
  await retry({ ids: [join.id] });
  await expect(join.get()).rejects.toThrow(/is broken/);
  await settled(roots);
  mend();
  await retry({ ids: [join.id] });
  expect(await join.get()).toBe(3);
  expect(runs()).toEqual(["a", "a", "a", "b", "b", "b", "join"]);
});

test("a task that may run only once runs again only if it is named", async () => {
  const { log, broken, runs, mend } = scene();
  const once = step.options({ crashRetries: 0 }).remote(log, "once", broken);
  const after = noop.remote(once);
  await settled([after]);
  mend();
  await retry({ ids: [after.id] });
  await expect(after.get()).rejects.toThrow(/once is broken/);
  expect(runs()).toEqual(["once"]);
  await retry({ ids: [once.id] });
  expect(await after.get()).toBe(1);
});

test("a dependant with another failed dependency fails again, until that one is retried too", async () => {
  const { log, broken, mend } = scene();
  const roots = [step.remote(log, "a", broken), step.remote(log, "b", broken)];
  const join = step.remote(log, "join", null, ...roots);
  await settled([...roots, join]);
  mend();
  const first = (await taskOf(join)).failure!.taskId!;
  await retry({ ids: [first] });
  const second = (await taskOf(join)).failure!.taskId!;
  expect(second).not.toBe(first);
  await retry({ ids: [second] });
  expect(await join.get()).toBe(3);
});

test("a revived task still waits for each dependency that it was waiting for", async () => {
  const { log, broken, runs, mend } = scene();
  const slow = ["first", "second"].map((name) =>
    untilExists.options({ resources: { cpu: 0.1 } }).remote(fleet.path(name)),
  );
  const failing = step.remote(log, "failing", broken);
  const join = step.remote(log, "join", null, slow[0]!, failing, slow[1]!);
  await settled([join]);
  mend();
  await retry({ ids: [failing.id] });
  writeFileSync(fleet.path("first"), "");
  await get([failing, slow[0]!]);
  expect((await taskOf(join)).waiting?.reason).toBe("ARGUMENTS");
  writeFileSync(fleet.path("second"), "");
  expect(await join.get()).toBe(4);
  expect(runs()).toEqual(["failing", "failing", "join"]);
});

test("thousands of dependants, wide and deep, are resumed", async () => {
  const { log, broken, mend } = scene();
  const root = step.remote(log, "root", broken);
  const wide = Array.from({ length: 2500 }, () => noop.remote(root));
  let deep = noop.remote(wide);
  for (let depth = 0; depth < 500; depth++) deep = noop.remote(deep);
  await settled([deep]);
  mend();
  await retry({ ids: [root.id] });
  expect(await deep.get()).toEqual(Array(2500).fill(1));
});

describe("parents", () => {
  test("one that failed with its child's error runs again, and so do only its failed children", async () => {
    const { log, broken, runs, mend } = scene();
    const parent = awaitsChildren.remote(log, broken);
    await settled([parent]);
    mend();
    await retry({ ids: [(await taskOf(parent)).failure!.taskId!] });
    expect(await parent.get()).toEqual([1, 1, 1]);
    expect(runs()).toEqual(["bad", "bad", "good", "worse", "worse"]);
  });

  test("one that returned its child's Ref does not run again", async () => {
    const { log, broken, runs, mend } = scene();
    const parent = returnsChild.remote(log, broken);
    await settled([parent]);
    mend();
    await retry({ ids: [parent.id] });
    expect(await parent.get()).toBe(1);
    expect(runs()).toEqual(["child", "child", "parent"]);
  });
});

test("a task that was cancelled in its queue runs once when it is retried", async () => {
  const { log, runs } = scene();
  await fleet.api.call("FlowService", "Pause", { function: "step" });
  const queued = step.remote(log, "queued", null);
  await queued.cancel();
  await retry({ filter: { stateMask: 32, search: (await taskOf(queued)).id } });
  await fleet.api.call("FlowService", "Resume", { function: "step" });
  expect(await queued.get()).toBe(1);
  expect(runs()).toEqual(["queued"]);
});

test("what cannot be retried is named with the reason, and keeps its failure", async () => {
  const { log, broken } = scene();
  const large = await put("x".repeat(5000));
  const [done, failed] = [noop.remote(1), step.remote(log, "failed", broken, large as Ref<never>)];
  await settled([done, failed]);
  await free([large, failed]);
  await until("it is released", async () => (await taskOf(failed)).released);
  const { retried, skippedTasks } = await retry({ ids: [done.id, failed.id] });
  expect(retried).toBe(0);
  expect(skippedTasks!.map(({ message }) => message)).toEqual([
    expect.stringContaining("has not failed"),
    expect.stringContaining("has been freed"),
  ]);
  expect((await taskOf(failed)).failure?.thrown?.message).toBe("failed is broken");
  await expect(retry({ ids: ["0".repeat(40)] })).rejects.toMatchObject({ reason: "NOT_FOUND" });
  await expect(retry({})).rejects.toMatchObject({ reason: "INVALID_ARGUMENT" });
});

test("after a fix is deployed, the failed branch moves to it and keeps its calls' own options", async () => {
  const entry = fleet.path("tasks.ts");
  const deploy = (body: string, timeout: string) => {
    const source = `import { task } from "taskfleet";
      export const parse = task("parse", { timeout: "${timeout}" }, (text) => { ${body} });
      export const twice = task("twice", (n) => [2 * n, "${timeout}"]);`;
    writeFileSync(entry, source);
    return fleet.deploy(entry);
  };
  await deploy(`throw new Error("bug");`, "1m");
  const parsed = remote<(text: string) => number>("parse").options({ priority: 7 }).remote("21");
  const doubled = remote<(n: number) => unknown>("twice").remote(parsed);
  await settled([doubled]);
  const version = await deploy("return Number(text);", "2m");

  await retry({ ids: [parsed.id] });
  await expect(doubled.get()).rejects.toThrow(/bug/);
  const { retried, warnings } = await retry({ filter: { function: "parse" }, currentDeployment: true });
  expect(retried).toBe(1);
  expect(warnings).toEqual([expect.stringContaining('no function "step"')]);
  expect(await doubled.get()).toEqual([42, "2m"]);
  expect(await taskOf(parsed)).toMatchObject({ version, spec: { options: { priority: 7, timeoutMs: 120_000 } } });
});
