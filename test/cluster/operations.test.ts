import { rmSync, writeFileSync } from "node:fs";
import { beforeAll, describe, expect, test } from "vitest";
import { returnId, type TaskId } from "../../core/ids.js";
import { STATE } from "../../core/tasks/states.js";
import type { TaskFilter, TaskSummary } from "../../proto/gen/index.js";
import { flush, free, get, type Ref, wait } from "../../sdk/index.js";
import { awaitsChildren, fails, noop, pair, rare, untilExists } from "../fixtures/operations.js";
import { ownFleet, sharedFleet } from "../harness/fleet.js";
import { until } from "../harness/until.js";

const ENTRY = "test/fixtures/operations.ts";
const taskIdOf = (ref: Ref<unknown>) => returnId(ref.id as TaskId, 0) as string;

describe("on one fleet", () => {
  const fleet = sharedFleet({ entry: ENTRY, gateways: 2 });
  const call = (method, request) => fleet.api.call("OperationsService", method, request);

  async function list(filter: TaskFilter, pageSize = 500): Promise<TaskSummary[]> {
    const tasks: TaskSummary[] = [];
    for (let pageToken = ""; ; ) {
      const page = await call("ListTasks", { filter, pageSize, pageToken });
      tasks.push(...(page.tasks ?? []));
      if (!(pageToken = page.nextPageToken)) return tasks;
    }
  }
  const ids = async (filter: TaskFilter, pageSize?: number) => (await list(filter, pageSize)).map((task) => task.id);

  const refs: Ref<unknown>[] = [];
  beforeAll(async () => {
    for (let at = 0; at < 2000; at++) {
      if (at === 3) refs.push(rare.options({ name: "Quarterly RÉPORT" }).remote(at));
      else if (at === 700) refs.push(fails.options({ key: "invoice-7", retries: 1 }).remote("no such invoice"));
      else refs.push(noop.remote(at));
    }
    await wait(refs, { count: refs.length });
  });

  test("pages give every task once, newest first", async () => {
    expect(await ids({}, 333)).toEqual(refs.map(taskIdOf).reverse());
    expect(await call("ListTasks", { filter: { function: "noop" } })).toMatchObject({ total: 1998 });
  });

  test("the overview counts each task and attempt once, with two gateways", async () => {
    const overview = await until("all is sampled", async () => {
      const reply = await call("GetOverview", {});
      return reply.activity.done === 1999 && reply.functions.every((one) => one.activity.run) && reply;
    });
    expect(overview.counts).toMatchObject({ done: 1999, failed: 1, waiting: 0 });
    expect(overview.activity).toMatchObject({ submitted: 2000, failed: 1, retried: 1 });
    expect(overview.points.reduce((sum: number, point) => sum + point.activity.done, 0)).toBe(1999);
    expect((await call("GetOverview", { function: "rare" })).activity).toMatchObject({ submitted: 1, done: 1 });
  });

  test("each filter finds the few tasks that meet it", async () => {
    const [named, failed] = [taskIdOf(refs[3]!), taskIdOf(refs[700]!)];
    expect(await list({ stateMask: 16 })).toMatchObject([
      { id: failed, key: "invoice-7", attempts: 2, failureMessage: "TypeError: no such invoice" },
    ]);
    expect(await ids({ function: "rare" })).toEqual([named]);
    expect(await ids({ function: "rare", stateMask: 16 })).toEqual([]);
    for (const search of ["ly réport", "RAR", named.slice(0, 10), refs[3]!.id]) {
      expect(await ids({ search })).toEqual([named]);
    }
    expect(await ids({ search: "Invoice-" })).toEqual([failed]);
    expect(await ids({ search: "%a.*[" })).toEqual([]);
    expect(await ids({ nodeId: "00000000" })).toEqual([]);
    expect(await ids({ nodeId: fleet.workers[0]!.nodeId })).toHaveLength(2000);

    const all = await list({});
    const middle = all[1000]!.submittedAtMs!;
    const idsWhere = (keep: (at: number) => boolean) => all.flatMap((t) => (keep(t.submittedAtMs!) ? [t.id] : []));
    expect(await ids({ sinceMs: middle })).toEqual(idsWhere((at) => at >= middle));
    expect(await ids({ untilMs: middle + 1 })).toEqual(idsWhere((at) => at <= middle));
    await expect(call("ListTasks", { pageToken: "x" })).rejects.toMatchObject({ reason: "INVALID_ARGUMENT" });
  });

  test("a prefix resolves to its task or return, unless it is ambiguous", async () => {
    const [, second] = pair.remote();
    await second.get();
    const taskId = returnId(second.id as TaskId, 1);
    expect(await call("ResolveId", { prefix: taskId.slice(0, 12).toUpperCase() })).toEqual({ taskId });
    expect(await call("ResolveId", { prefix: second.id.slice(0, 10) })).toEqual({ taskId, objectId: second.id });
    const heads = refs.map((ref) => taskIdOf(ref).slice(0, 4));
    const shared = heads.find((head, at) => heads.indexOf(head) < at);
    await expect(call("ResolveId", { prefix: shared })).rejects.toMatchObject({ reason: "AMBIGUOUS_ID" });
    await expect(call("ResolveId", { prefix: "0".repeat(20) })).rejects.toMatchObject({ reason: "NOT_FOUND" });
    await expect(call("ResolveId", { prefix: "xyz" })).rejects.toMatchObject({ reason: "MALFORMED_ID" });
  });

  test("the graph has dependencies, finished dependants and children, within its bounds", async () => {
    const source = noop.remote(fleet.path("log"));
    const parent = awaitsChildren.remote(source as Ref<string>, fleet.path("absent"));
    const last = rare.remote(noop.remote({ nested: parent }));
    await last.get();
    const edgesOf = async (request: object) => {
      const { tasks, edges = [], truncated } = await call("GetGraph", { id: parent.id, ...request });
      const lines = edges.map(({ from, to, kind }) => `${tasks[from].function} ${kind} ${tasks[to].function}`);
      return { lines: lines.sort(), truncated };
    };
    const near = ["awaits-children ARGUMENT noop", ...Array(3).fill("awaits-children CHILD step")];
    near.push("noop ARGUMENT awaits-children");
    expect(await edgesOf({ depth: 1 })).toEqual({ lines: near, truncated: false });
    expect(await edgesOf({})).toEqual({ lines: [...near, "noop ARGUMENT rare"], truncated: false });
    expect(await edgesOf({ maxTasks: 2 })).toMatchObject({ lines: { length: 1 }, truncated: true });
    expect(await ids({ parentId: taskIdOf(parent) })).toHaveLength(3);
  });

  test("the timeline shows an attempt while it runs and after", async () => {
    const slow = untilExists.remote(fleet.path("go"));
    const spansOf = async () => (await call("GetTimeline", {})).executors.flatMap((one) => one.spans);
    const find = (running: boolean) => async () =>
      (await spansOf()).find((span) => span.taskId === taskIdOf(slow) && span.running === running);
    const running = await until("it is shown running", find(true));
    writeFileSync(fleet.path("go"), "");
    const ended = await until("it is shown ended", find(false));
    expect(ended).toMatchObject({ function: "until-exists", attempts: 1, failed: 0 });
    expect(ended.endedAtMs).toBeGreaterThan(running.startedAtMs);
    const failures = (await spansOf()).reduce((sum: number, span) => sum + span.failed, 0);
    expect(failures).toBe(2);
  });

  test("cancelling by filter ends what matches and nothing else", async () => {
    const later = { delay: "1h" };
    const [kept] = [
      rare.options(later).remote(0),
      ...Array.from({ length: 1200 }, () => noop.options(later).remote(0)),
    ];
    await flush();
    expect(await call("CancelTasks", { filter: { function: "noop" } })).toEqual({ cancelled: 1200 });
    expect(await ids({ stateMask: 7 })).toEqual([taskIdOf(kept!)]);
    await expect(call("CancelTasks", {})).rejects.toMatchObject({ reason: "INVALID_ARGUMENT" });
  });

  test("a task that a node took along with its input is listed as behind it", async () => {
    const gate = fleet.path("gate");
    const behind = await until("the functions are known to be quick, and share a batch", async () => {
      writeFileSync(gate, "");
      await get(Array.from({ length: 200 }, () => noop.remote(untilExists.remote(gate))));
      rmSync(gate);
      const input = untilExists.remote(gate);
      const last = noop.remote(input);
      const running = await until("the input runs", async () => {
        const tasks = await list({ stateMask: STATE.RUNNING });
        return tasks.some(({ id }) => id === taskIdOf(input)) && tasks;
      });
      writeFileSync(gate, "");
      await last.get();
      expect(running.find(({ id }) => id === taskIdOf(input))!.behindInput).toBe(false);
      return running.find(({ id }) => id === taskIdOf(last));
    });
    expect(behind.behindInput).toBe(true);
    expect(behind.startedAtMs).toBeUndefined();
  });

  test("a small result can be seen after it is released", async () => {
    const small = noop.remote(new Map([["a", 1]]));
    await small.get();
    await free([small]);
    const { task } = await fleet.api.call("TaskService", "GetTask", { id: small.id });
    expect(task).toMatchObject({ released: true, resultPreview: expect.stringContaining('"a"') });
  });
});

test("the index shrinks with the table, and still finds what is left", async () => {
  const fleet = await ownFleet({ entry: ENTRY, gatewayFlags: ["--retention", "300ms"] });
  const refs = Array.from({ length: 2100 }, (_, at) =>
    noop.options({ name: `name-${at}.`, delay: at === 777 ? "1h" : 0 }).remote(at),
  );
  await flush();
  const list = (filter: TaskFilter) => fleet.api.call("OperationsService", "ListTasks", { filter });
  await until("the rest have expired", async () => (await list({})).total === 1);
  await until("one chapter is left, and is short", async () => {
    const [chapters, bytes] = [
      fleet.store.zcard("tf:{default}:chapters"),
      fleet.store.hstrlen("tf:{default}:index", "2:keys"),
    ];
    return (await chapters) === 1 && (await bytes) < 8 * 40;
  });
  const { tasks } = await list({ search: "name-777." });
  expect(tasks).toMatchObject([{ id: taskIdOf(refs[777]!) }]);
  expect((await list({ parentId: tasks![0]!.parentId })).tasks).toEqual(tasks);
});
