import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { byRef, getTask } from "taskfleet";
import { describe, expect, onTestFinished, test } from "vitest";
import { startRedis } from "../../services/host/embedded-redis/start.js";
import { Dialer } from "../../services/store/connection.js";
import {
  crashing,
  grouped,
  located,
  pageViews,
  revenueByCountry,
  sumOfObjects,
  throwing,
  tooLarge,
  windowed,
  wordCount,
} from "../fixtures/dataflows.js";
import { readRows } from "../harness/audit.js";
import { ownFleet, sharedFleet } from "../harness/fleet.js";
import { ROOT } from "../harness/processes.js";
import { until } from "../harness/until.js";

const entry = "test/fixtures/dataflows.ts";
const oneCpu = ["--cpus", "1"];
const parts = (folder) =>
  readdirSync(folder)
    .filter((name) => name.startsWith("part-"))
    .map((name) => [name, readFileSync(join(folder, name), "utf8")]);
const open = (gate, ...numbers) => numbers.forEach((n) => writeFileSync(`${gate}-${n}`, ""));

describe("on two workers", () => {
  const fleet = sharedFleet({ entry, workers: [oneCpu, oneCpu] });
  /** The rows whose values are still stored. */
  const held = async () => [...(await readRows(fleet.store)).values()].filter(({ keep }) => keep !== 3).length;

  test("the word count example runs from the SDK, from the command line and in process", async () => {
    const path = fleet.path("words.txt");
    writeFileSync(path, "a __proto__\tb\u00a0c\r\n\va\f a\n");
    const expected = new Map([
      ["a", 3],
      ["__proto__", 1],
      ["b\u00a0c", 1],
    ]);
    expect(new Map(await wordCount.run(path))).toEqual(expected);
    expect(new Map(JSON.parse((await fleet.command(["run", "word-count", JSON.stringify(path)])).stdout))).toEqual(
      expected,
    );
    expect(new Map(await wordCount.local(path))).toEqual(expected);
  });

  test("the join example adds up its sample files, and names a record that is wrong", async () => {
    const [orders, customers] = ["orders", "customers"].map((name) => `${ROOT}examples/orders-join/${name}.jsonl`);
    expect(new Map(await revenueByCountry.run(orders, customers))).toEqual(
      new Map([
        ["DE", 6249],
        ["JP", 950],
        [null, 300],
      ]),
    );
    await expect(revenueByCountry.run(orders, orders)).rejects.toMatchObject({
      reason: "MALFORMED_RECORD",
      message: expect.stringMatching(/^Vertex "customers", instance \d: ".*orders.jsonl", line \d: /),
    });
    const { stderr } = await fleet.command([
      "run",
      "revenue-by-country",
      JSON.stringify(orders),
      JSON.stringify(orders),
    ]);
    expect(stderr).toMatch(/^taskfleet: Vertex "customers".* \[MALFORMED_RECORD\]\n$/);
  });

  test("a run follows its plan, which any gRPC client can ask for", async () => {
    const plan = await located.plan();
    const nodeOf = (index) =>
      plan.nodes.find(({ instances }) => instances.some((i) => i.vertex === "map" && i.index === index)).node;
    expect(plan.nodes).toHaveLength(2);
    expect(await located.run()).toEqual([0, 1, 2, 3].map(nodeOf));
    const { results } = await fleet.api.call("TaskService", "Call", { function: "located.plan" });
    expect(JSON.parse(results[0].json)).toEqual(plan);
  });

  test("data crosses edges in chunks, which are released, and a result of objects feeds another run", async () => {
    const objects = await grouped.run(20_000);
    expect(await sumOfObjects.run(objects.map(byRef))).toEqual([20_000]);
    expect(await sumOfObjects.run(objects.map(({ id }) => id))).toEqual([20_000]);
    await expect.poll(() => readdirSync(join(fleet.blobs, "default")).length).toBe(1);
  });

  test("a plan that does not fit is refused before anything runs", async () => {
    const path = fleet.path("ran");
    const refusal = {
      reason: "PLAN_DOES_NOT_FIT",
      message: expect.stringMatching(/^Instance 2 of vertex "range" .* cpu 2/),
    };
    await expect(tooLarge.plan(path)).rejects.toMatchObject(refusal);
    await expect(tooLarge.run(path)).rejects.toMatchObject(refusal);
    expect(existsSync(path)).toBe(false);
  });

  test("an error in user code names the vertex and the instance, and is the cause", async () => {
    const error = await throwing.run().catch((thrown) => thrown);
    expect(error).toMatchObject({ reason: "TASK_FAILED", message: 'Vertex "check", instance 1: three' });
    expect(error.cause).toBeInstanceOf(RangeError);
    expect(error.cause.stack).toContain("dataflows.ts");
  });

  test("after a crash, only the instance that crashed runs again", async () => {
    expect(await crashing.run(fleet.path("log"))).toEqual([3]);
    expect(readFileSync(fleet.path("log"), "utf8")).toBe("0\n1\n2\n");
  });

  test("the windowed example counts a Redis stream, and resumes after a stop", async () => {
    // The fleet's own Redis may be a Cluster, which the connectors do not take.
    const server = await startRedis({ dataDir: fleet.path("streams") });
    const { url } = server;
    const streams = await new Dialer(url).connect("default");
    onTestFinished(() => server.stop().finally(() => streams.disconnect()));
    const view = (second, page) => streams.xadd("views", `${second * 1000}-0`, "page", page);
    const counted = async () =>
      (await streams.xrange("views-per-minute", "-", "+")).map(([, f]) => `${f[1]} ${f[3]} ${f[5]}`);
    const first = pageViews.remote(url);
    for (const second of [1, 2, 13]) await view(second, "/a");
    await expect.poll(counted).toEqual(["10000 /a 2"]);
    await first.cancel();
    await view(23, "/b");
    const second = pageViews.remote(url);
    await expect.poll(counted).toEqual(["10000 /a 2", "20000 /a 3"]);
    const { taskId, progress } = await pageViews.status(url);
    expect([taskId, progress.read]).toEqual([(await getTask(second)).id, 4]);
    const third = pageViews.remote(url);
    await expect(second.get()).rejects.toThrow("was started again by another call");
    await pageViews.reset(url);
    await expect(third.get()).rejects.toThrow("was reset");
    expect(await pageViews.status(url)).toBeUndefined();
  });

  test("any gRPC client can start, watch, stop and resume a stream, which holds on to little", async () => {
    const [out, gate] = [fleet.path("out"), fleet.path("gate")];
    const call = { function: "windowed", args: [10_000, out, gate].map((arg) => ({ json: JSON.stringify(arg) })) };
    const stream = async () =>
      (await fleet.api.call("DataflowService", "ListStreams", { prefix: "windowed/" })).streams[0];
    const before = await held();
    open(gate, 0);
    await fleet.api.call("TaskService", "Submit", { tasks: [call] });
    const { taskId } = await until("three epochs are sealed", () =>
      stream().then((found) => found.progress.read >= 3000 && found),
    );
    const [children] = await fleet.store.keys("*:children:*");
    await expect.poll(() => fleet.store.llen(children)).toBeLessThan(20);
    await fleet.api.call("TaskService", "Cancel", { ids: [taskId] });
    await expect.poll(held).toBeLessThan(before + 20);

    open(gate, 1);
    await fleet.api.call("TaskService", "Call", call);
    expect((await stream()).progress).toMatchObject({ version: 10, read: 10_000, ended: true });
    await windowed.local(10_000, fleet.path("expected"), null);
    expect(parts(out)).toEqual(parts(fleet.path("expected")));
    await expect(fleet.api.call("DataflowService", "OpenStream", { name: "x" })).rejects.toThrow("Only the task");
  });
});

test("a stream gives the same output when its workers, the gateway and Redis are killed on the way", async () => {
  const fleet = await ownFleet({ entry, workers: [oneCpu, oneCpu] });
  const args = [15_000, fleet.path("out"), fleet.path("gate")];
  const reached = (read) =>
    until(`${read} are read`, async () => (await windowed.status(...args)).progress.read >= read);
  open(args[2], 0);
  const running = windowed.remote(...args);
  await reached(2000);

  process.kill(fleet.redis.pid, "SIGKILL");
  await Promise.all([fleet.redis.exited, fleet.gateways[0].stop("SIGKILL")]);
  await fleet.startRedis();
  await fleet.addGateway(["--port", fleet.gateways[0].address.split(":")[1]]);
  open(args[2], 1);
  await reached(7000);

  await Promise.all(fleet.workers.map((worker) => worker.stop("SIGKILL")));
  await fleet.addWorker();
  open(args[2], 2);
  await running.get();
  await windowed.local(15_000, fleet.path("expected"), null);
  expect(parts(args[1])).toEqual(parts(fleet.path("expected")));
  expect(parts(args[1]).flatMap(([, text]) => text.trim().split("\n"))).toHaveLength(2 + 15 * 7 - 1 + 7);
});
