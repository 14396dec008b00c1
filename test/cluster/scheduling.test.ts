import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { byRef, flush, get, getTask, nodes, put, type Ref } from "taskfleet";
import { describe, expect, test } from "vitest";
import { family, forward, handsDown, hold, produce, Resident, waitsForBoth, where } from "../fixtures/scheduling.js";
import { ownFleet, sharedFleet } from "../harness/fleet.js";
import { lines, peak } from "../harness/overlap.js";
import { FULL_SIZE } from "../harness/size.js";
import { until } from "../harness/until.js";

const entry = "test/fixtures/scheduling.ts";
const MB = 1024 * 1024;
const times = <T>(count: number, make: (index: number) => T) => Array.from({ length: count }, (_, at) => make(at));
const fetched = async () => (await nodes()).map((node) => node.fetchedBytes ?? 0);
const idle = () =>
  until("all is idle", async () => (await nodes()).every((node) => node.free?.cpu === node.total?.cpu));

describe("on two nodes, one of which has a named resource", () => {
  const fleet = sharedFleet({
    entry,
    workers: [
      ["--cpus", "2", "--resource", "licence=1"],
      ["--cpus", "2"],
    ],
  });
  const ids = async () => (await nodes()).map((node) => node.id!);
  const files = (name: string) => [fleet.path(`${name}.log`), fleet.path(`${name}.gate`)] as const;

  test("tasks that need it run there, as many at once as it holds, in one executor if they are small", async () => {
    const [log, gate] = files("licence");
    const refs = times(9, () => hold.options({ resources: { cpu: 0.1, licence: 0.25 } }).remote(log, gate));
    await until("four run", () => lines(log).length === 4);
    expect(fleet.executors()).toHaveLength(1);
    writeFileSync(gate, "");
    const licensed = (await nodes()).find((node) => node.total?.licence)!.id;
    expect(new Set(await get(refs))).toEqual(new Set([licensed]));
    expect(peak(log)).toBe(4);
  });

  test("a task that waits for another gives its CPU back, and keeps its other resources", async () => {
    const [log, gate] = files("waiting");
    const parent = waitsForBoth.options({ resources: { cpu: 1, licence: 1 } }).remote(log, gate);
    await until("its child runs", () => lines(log).length === 1);
    const { id, free } = (await nodes()).find((node) => node.total?.licence)!;
    expect(free?.licence ?? 0).toBe(0);
    writeFileSync(gate, "");
    expect(await parent.get()).toBe(id);
  });

  test.each([
    ["", 1],
    ["cpu", 0],
    ["cpu", 1.5],
    ["gpu", 3.5],
    ["x", -1],
    ["x", Number.NaN],
    ["x", Number.POSITIVE_INFINITY],
    ["x", 0.00009],
  ])("the resource %j with amount %d is refused by the SDK and by the gateway", async (name, amount) => {
    const [options, message] = [
      { resources: { [name]: amount } },
      `Resource "${name}" with amount ${amount} is invalid`,
    ];
    expect(() => where.options(options)).toThrow(message);
    await expect(fleet.api.call("TaskService", "Call", { function: "where", options })).rejects.toThrow(message);
  });

  test("the caller of a task that no node can hold is told what exists, and `why` finds it as the root cause", async () => {
    const warned = once(process, "warning");
    const root = where.options({ resources: { cpu: 3 } }).remote();
    const last = where.remote(0, where.remote(0, root));
    expect((await warned)[0].message).toMatch(
      /"where" needs cpu 3 and will wait: no node has that.*cpu 2, .*licence 1/,
    );
    await flush();
    expect(await getTask(root)).toMatchObject({ state: "TASK_STATE_WAITING", waiting: { reason: "NO_NODE" } });
    const { stdout } = await fleet.command(["why", last.id]);
    expect(stdout.trim().split("\n")).toHaveLength(6);
    expect(stdout).toMatch(
      new RegExp(`${last.id.slice(8)}[^]*${root.id.slice(8)} WAITING\n  It needs cpu 3, and no node`),
    );
    await root.cancel();
  });

  test("a task goes to the node that has its large argument, also behind a returned Ref", async () => {
    const before = await fetched();
    for (const [at, node] of [...(await ids()), ...(await ids())].entries()) {
      const made = at < 2 ? produce.options({ node }).remote(40 * MB, at) : forward.remote(40 * MB, at, node);
      expect(await where.run(0, made)).toBe(node);
    }
    expect(await fetched()).toEqual(before);
  });

  test("500 tasks on one large object transfer it once a node", { timeout: 600_000 }, async () => {
    const before = await fetched();
    const size = (FULL_SIZE ? 200 : 8) * MB;
    const object = await put(Buffer.alloc(size, 9));
    const pinned = (await ids()).map((node) => where.options({ node }).remote(0, object));
    await get([...pinned, ...times(500, () => where.options({ resources: { cpu: 0.5 } }).remote(0, object))]);
    await expect.poll(fetched).toEqual(before.map((bytes) => bytes + size));
  });

  test("spread gives tasks to the nodes in turn", async () => {
    const seen: string[] = [];
    for (const _ of times(6, Number)) {
      await idle();
      seen.push(await where.options({ spread: true }).run());
    }
    expect(seen[0]).not.toBe(seen[1]);
    expect(seen).toEqual(times(6, (at) => seen[at % 2]));
  });

  test("work that is queued at its bytes is taken back when that node stays busy, unless it is pinned", async () => {
    const [busy, other] = await ids();
    const made = produce.options({ node: busy }).remote(40 * MB, 7);
    await where.run(0, made);
    const [log, gate] = files("busy");
    const hog = hold.options({ node: busy, resources: { cpu: 2 } }).remote(log, gate);
    await until("it is busy", () => lines(log).length === 1);
    const pinned = where.options({ node: busy }).remote();
    expect(await where.run(0, made)).toBe(other);
    expect((await getTask(pinned)).waiting?.reason).toBe("QUEUE");
    writeFileSync(gate, "");
    expect(await get([hog, pinned])).toEqual([busy, busy]);
  });

  test("a task's children stay on its node while there is room, and spill over when there is none", async () => {
    await idle();
    const small = await family.run(1, 0);
    expect(small.children).toEqual([small.parent]);
    expect(new Set((await family.run(12, 100)).children).size).toBe(2);
  });
});

test("a stream of small tasks does not starve a large one, and one that an actor blocks does not stop the stream", async () => {
  const fleet = await ownFleet({ entry, workers: [["--cpus", "1"]] });
  const stream = times(3000, (at) => where.options({ resources: { cpu: 0.25 } }).remote(60 + (at % 7) * 13));
  await stream[0]!.get();
  await where.remote().get({ timeout: "30s" });
  await where.options({ node: fleet.workers[0]!.nodeId }).remote().get({ timeout: "30s" });
  expect((await getTask(stream.at(-1)!)).attempts ?? []).toEqual([]);
  await fleet.api.call("TaskService", "Cancel", { ids: stream.map((one) => one.id) });

  const resident = await Resident.options({ resources: { cpu: 0.5 } }).create();
  await resident.where.run();
  const blocked = where.remote();
  await until("it has long been queued", async () =>
    /for [2-9]s/.test((await getTask(blocked)).waiting?.message ?? ""),
  );
  await where.options({ resources: { cpu: 0.5 } }).run();
  await resident.kill();
  await blocked.get();
});

test.runIf(FULL_SIZE)("2,000 tasks that each await 100 ms, at cpu 0.01 on two CPUs, take under 2 s", async () => {
  await ownFleet({ entry });
  const small = where.options({ resources: { cpu: 0.01 } });
  await get(times(200, () => small.remote(100)));
  const startedAt = performance.now();
  await get(times(2000, () => small.remote(100)));
  const tookMs = performance.now() - startedAt;
  console.log(`2,000 tasks took ${Math.round(tookMs)} ms`);
  expect(tookMs).toBeLessThan(2000);
});

describe("worker --scheduler", () => {
  const fleet = sharedFleet({ entry, workers: [] });

  /** Runs `body` with a worker of one CPU whose policy is in this file, or is this source. */
  async function withPolicy(policy: string, body: (worker) => Promise<void>) {
    const file = existsSync(policy) ? policy : fleet.path("policy.mjs");
    if (file !== policy) writeFileSync(file, policy);
    const worker = await fleet.addWorker(["--cpus", "1", "--scheduler", file]);
    await body(worker).finally(() => worker.stop());
  }

  test("the example keeps children on a node that has no room for them", () =>
    withPolicy("examples/scheduler/keep-children.ts", async (worker) => {
      const other = await fleet.addWorker(["--cpus", "1"]);
      await where.options({ node: worker.nodeId }).run();
      const { children } = await family.options({ node: worker.nodeId }).run(1, 0);
      expect(children).toEqual([worker.nodeId]);
      expect(worker.stderr).not.toContain("scheduler failed");
      await other.stop();
    }));

  test("a policy is told which arguments of a submitted task are local", () => {
    const log = fleet.path("local.log");
    const policy = `import { appendFileSync } from "node:fs";
      import { DefaultPolicy } from "taskfleet/scheduler";
      export default class extends DefaultPolicy {
        step(event, node) {
          for (const task of event.tasks ?? []) appendFileSync(${JSON.stringify(log)}, task.objects.map((id) => node.isLocal(id)) + " ");
          return super.step(event, node);
        }
      }`;
    return withPolicy(policy, async () => {
      await handsDown.run(2 * MB, { ref: byRef(await put(Buffer.alloc(2 * MB, 4))) as unknown as Ref<Buffer> });
      expect(readFileSync(log, "utf8")).toBe("true true true false ");
    });
  });

  test.each([
    ['throw new Error("oops")', "at the event task-assigned: oops"],
    ["return []", "it left a task unstarted on an idle node"],
  ])("a policy whose step does `%s` loses no work, and is named in the log", (step, why) =>
    withPolicy(`export default class { step() { ${step} } withdraw() {} }`, async (worker) => {
      const object = await put(Buffer.alloc(MB, step.length));
      expect(await get(times(20, () => where.remote(0, object)))).toEqual(times(20, () => worker.nodeId));
      expect(worker.stderr).toContain(why);
    }),
  );

  test("a file that is no policy stops the worker, with the cause", async () => {
    writeFileSync(fleet.path("wrong.ts"), "export default { name: 'mine' as string };");
    const worker = fleet.spawn("worker", ["--scheduler", fleet.path("wrong.ts")]);
    expect(await worker.exited).toBe(1);
    expect(worker.stderr).toMatch(/wrong\.ts as the scheduler\. Its default export must be a class/);
  });
});
