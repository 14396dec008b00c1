import { randomBytes } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { context, ROOT_CONTEXT, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { get, getTask, put } from "taskfleet";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { isExportConfigured } from "../../services/host/tracing.js";
import { echo, fanOut, hangsOnce, order, pause, surroundings, Till, unlucky } from "../fixtures/traced.js";
import { Collector, type Span } from "../harness/collector.js";
import { ownFleet, sharedFleet } from "../harness/fleet.js";
import { until } from "../harness/until.js";

const entry = "test/fixtures/traced.ts";
const collector = await new Collector().start();
afterAll(() => collector.stop());
context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());

/** Runs `action` in a new span of the application's. */
async function called<T>(action: () => T, traceFlags = 1) {
  const caller = { traceId: randomBytes(16).toString("hex"), spanId: randomBytes(8).toString("hex"), traceFlags };
  return { ...caller, result: await context.with(trace.setSpanContext(ROOT_CONTEXT, caller), action) };
}

const inTrace = (traceId: string) => collector.spans.filter((span) => span.traceId === traceId);
const named = (spans: Span[], name: string) => spans.filter((span) => span.name === name);
const childrenOf = (spanId?: string) => collector.spans.filter((span) => span.parentSpanId === spanId);

/** The names under a span, as indented lines. */
function outline(spanId: string): string[] {
  const children = childrenOf(spanId).sort((a, b) => a.name.localeCompare(b.name));
  return children.flatMap((span) => [span.name, ...outline(span.spanId).map((line) => `  ${line}`)]);
}

/** The task's own span, found through GetTask. */
async function spanOf(reference: Parameters<typeof getTask>[0]): Promise<Span> {
  const [, traceId, spanId] = (await getTask(reference)).traceparent!.split("-");
  return until("its span is exported", () => inTrace(traceId!).find((span) => span.spanId === spanId));
}

async function runsOf(task: Span, count: number): Promise<Span[]> {
  const runs = () => childrenOf(task.spanId).filter((span) => span.name.startsWith("run "));
  await until(`${count} attempts are exported`, () => runs().length >= count);
  return runs().sort((a, b) => Number(a.attributes["taskfleet.attempt"]) - Number(b.attributes["taskfleet.attempt"]));
}

test.each([
  [{}, false],
  [{ OTEL_SERVICE_NAME: "shop", OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: "x", OTEL_TRACES_EXPORTER: " " }, false],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: "x" }, true],
  [{ OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: "x" }, true],
  [{ OTEL_TRACES_EXPORTER: "zipkin" }, true],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: "x", OTEL_TRACES_EXPORTER: "none" }, false],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: "x", OTEL_SDK_DISABLED: "TRUE" }, false],
])("with %j, tracing is %s", (env, expected) => {
  expect(isExportConfigured(env, "TRACES")).toBe(expected);
});

describe("a traced fleet", () => {
  const env = { ...collector.env, OTEL_EXPORTER_OTLP_HEADERS: "x-key=hush-header", SHOP_KEY: "hush-variable" };
  const fleet = sharedFleet({ entry, env });

  test("the caller, the task, the user's spans and child tasks make one trace across processes", async () => {
    const { traceId, spanId, result } = await called(() => order.run());
    expect(result).toBe(37);
    await expect
      .poll(() => outline(spanId))
      .toEqual([
        "submit order",
        "  queued",
        "  run order",
        "    price",
        "      submit echo",
        "        queued",
        "        run echo",
        "    submit pause",
        "      queued",
        "      run pause",
      ]);
    const spans = inTrace(traceId);
    expect(spans).toHaveLength(10);
    const [submit, run, price, child] = ["submit order", "run order", "price", "run pause"].map(
      (name) => named(spans, name)[0]!,
    );
    expect(submit.resource["service.name"]).toBe("taskfleet-gateway");
    expect(run.resource["service.name"]).toBe("taskfleet-worker");
    expect(run.attributes["taskfleet.node.id"]).toBe(fleet.workers[0]!.nodeId);
    expect(price).toMatchObject({ scope: "shop", attributes: { currency: "EUR" }, events: [{ name: "quoted" }] });
    expect(child.endMs - child.startMs).toBeGreaterThan(28);
    expect(child.startMs).toBeGreaterThanOrEqual(run.startMs);
    expect(child.endMs).toBeLessThan(run.endMs + 2);
  });

  test("a gRPC call joins the trace in its metadata, and a malformed context is ignored", async () => {
    const { spanId } = await called(() => fleet.api.call("TaskService", "Call", { function: "echo", args: [] }));
    await expect.poll(() => outline(spanId)).toEqual(["submit echo", "  queued", "  run echo"]);
    const tasks = [{ function: "echo", traceparent: `00-${"0".repeat(32)}-${"1".repeat(16)}-01` }];
    const { receipts } = await fleet.api.call("TaskService", "Submit", { tasks });
    expect((await spanOf(receipts![0]!.taskId!)).parentSpanId).toBeUndefined();
  });

  test("calls with no context start their own traces, linked to the tasks that made their arguments", async () => {
    const early = echo.remote(1);
    await early.get();
    const slow = pause.remote(300);
    const joined = echo.remote(early, [slow], await put("no task"));
    await joined.get();
    const [first, second, third] = await Promise.all([early, slow, joined].map(spanOf));
    expect(new Set([first, second, third].map((span) => span.traceId)).size).toBe(3);
    expect(third.parentSpanId).toBeUndefined();
    expect(third.links).toMatchObject([first, second].map(({ traceId, spanId }) => ({ traceId, spanId })));
    await expect.poll(() => outline(third.spanId)).toEqual(["queued", "run echo", "wait for arguments"]);
    const [producer] = await runsOf(second, 1);
    expect(named(inTrace(third.traceId), "wait for arguments")[0]!.endMs).toBeGreaterThan(producer!.endMs - 2);
  });

  test("a task with many arguments links to the first sixteen", async () => {
    const joined = echo.remote(Array.from({ length: 100 }, (_, index) => echo.remote(index)));
    await joined.get();
    expect((await spanOf(joined)).links).toHaveLength(16);
  });

  test("a deduplicated call links to the task that it found", async () => {
    const once = echo.options({ key: "hush-key" });
    const first = once.remote(1);
    await first.get();
    const { spanId } = await called(() => once.run(1));
    const again = await until("it is exported", () => childrenOf(spanId)[0]);
    expect(again.attributes["taskfleet.deduplicated"]).toBe(true);
    expect(again.links).toMatchObject([{ spanId: (await spanOf(first)).spanId }]);
  });

  test("attempts that throw, time out and crash each have a span, with the user's spans under it", async () => {
    const result = unlucky.remote("hush-argument");
    expect(await result.get()).toBe("hush-argument");
    const runs = await runsOf(await spanOf(result), 4);
    expect(runs.map((run) => [run.status.message, run.attributes["error.type"], outline(run.spanId)])).toEqual([
      ["TASK_FAILED", "RangeError", ["step 0"]],
      ["TASK_TIMED_OUT", "TASK_TIMED_OUT", ["step 1"]],
      ["TASK_CRASHED", "TASK_CRASHED", ["step 2"]],
      [undefined, undefined, ["step 3"]],
    ]);
    expect(runs[1]!.endMs - runs[1]!.startMs).toBeGreaterThan(950);
    await expect.poll(() => named(inTrace(runs[0]!.traceId), "wait to retry")).toHaveLength(2);
  });

  test("an actor's call is in its caller's trace", async () => {
    const till = await Till.create();
    const { spanId } = await called(() => till.ring.run());
    await expect.poll(() => outline(spanId)).toEqual(["submit till.ring", "  queued", "  run till.ring", "    drawer"]);
    await till.kill();
  });

  test("a cancelled attempt has a span", async () => {
    const result = hangsOnce.remote(fleet.path("cancelled"));
    await until("it runs", () => existsSync(fleet.path("cancelled")));
    await result.cancel();
    expect(await runsOf(await spanOf(result), 1)).toMatchObject([{ status: { code: 2, message: "TASK_CANCELLED" } }]);
  });

  test("past a thousand, a fan-out's tasks get their own traces, linked to their parent", async () => {
    const { traceId } = await called(() => fanOut.run(1200));
    const parent = await until("the parent is exported", () => named(inTrace(traceId), "run fanOut")[0]);
    expect(named(inTrace(traceId), "run echo")).toHaveLength(1000);
    const apart = collector.spans.filter((span) => span.links.some((link) => link.spanId === parent.spanId));
    expect(new Set(apart.map((span) => span.traceId)).size).toBe(200);
    expect(outline(apart[0]!.spanId)).toEqual(["queued", "run echo"]);
  });

  test("a caller that is not sampled causes no span, however many tasks follow", async () => {
    const before = collector.spans.length;
    await called(() => Promise.all([order.run(), fanOut.run(1100)]), 0);
    const { spanId } = await called(() => echo.run(1));
    await expect.poll(() => outline(spanId)).toHaveLength(3);
    expect(collector.spans.length - before).toBe(3);
  });

  test("only traces are exported, and no secret reaches a span or an executor", async () => {
    expect((await surroundings.run()).variables).toEqual([]);
    expect(new Set(collector.requests.map(({ path, headers }) => `${path} ${String(headers["x-key"])}`))).toEqual(
      new Set(["/v1/traces hush-header"]),
    );
    const sent = collector.requests.map((request) => request.body).join("");
    for (const secret of ["hush", fleet.redis.url]) expect(sent.includes(secret), secret).toBe(false);
  });
});

test("an idle fleet emits nothing, and a busy one loses no span, even at shutdown", async () => {
  const own = await new Collector().start();
  onTestFinished(() => own.stop());
  const fleet = await ownFleet({ entry, env: { ...own.env, OTEL_BSP_SCHEDULE_DELAY: "600000" } });
  await Promise.all([...fleet.workers, ...fleet.gateways].map((server) => server.stop()));
  expect(own.requests).toEqual([]);

  const servers = await Promise.all([fleet.addGateway(), fleet.addWorker()]);
  fleet.connect({ address: servers[0].address });
  await get(Array.from({ length: 20_000 }, (_, index) => echo.remote(index)));
  for (const server of servers) expect(await server.stop()).toBe(0);
  for (const name of ["submit echo", "queued", "run echo"]) expect(named(own.spans, name).length).toBe(20_000);
});

test("the configured sampler decides for calls with no context, and for all that they cause", async () => {
  const sampler = { OTEL_TRACES_SAMPLER: "parentbased_traceidratio", OTEL_TRACES_SAMPLER_ARG: "0.5" };
  const fleet = await ownFleet({ entry, env: { ...collector.env, ...sampler } });
  const results = Array.from({ length: 40 }, () => order.remote());
  await get(results);
  const contexts = await Promise.all(results.map(async (result) => (await getTask(result)).traceparent!.split("-")));
  await Promise.all([...fleet.workers, ...fleet.gateways].map((server) => server.stop()));
  const sizes = contexts.map(([, traceId, , flags]) => `${flags}: ${inTrace(traceId!).length} spans`);
  expect(new Set(sizes)).toEqual(new Set(["00: 0 spans", "01: 10 spans"]));
});

test("an attempt whose worker was killed is in the trace", async () => {
  const fleet = await ownFleet({ entry, env: collector.env });
  const result = hangsOnce.remote(fleet.path("started"));
  await until("it runs", () => existsSync(fleet.path("started")));
  await fleet.workers[0]!.stop("SIGKILL");
  await fleet.addWorker();
  await result.get();
  const runs = await runsOf(await spanOf(result), 2);
  expect(runs.map((run) => [run.attributes["taskfleet.node.id"], run.status.message])).toEqual([
    [fleet.workers[0]!.nodeId, "TASK_CRASHED"],
    [fleet.workers[1]!.nodeId, undefined],
  ]);
});

test("a collector that refuses costs a warning, and no task", async () => {
  const gone = await new Collector().start();
  gone.stop();
  const fleet = await ownFleet({ entry, env: { ...gone.env, OTEL_EXPORTER_OTLP_TIMEOUT: "200" } });
  expect(await order.run()).toBe(37);
  await expect.poll(() => fleet.workers[0]!.stderr).toContain("spans may be lost");
  expect(await fleet.workers[0]!.stop()).toBe(0);
});

test("with no exporter, no process loads OpenTelemetry and no task has a trace", async () => {
  const fleet = await ownFleet({ entry, gateways: 1, workers: [] });
  const probe = fleet.path("probe.cjs");
  const count = `Object.keys(require.cache).filter((path) => path.includes("@opentelemetry")).length`;
  writeFileSync(probe, `process.on("exit", () => console.log("loaded", ${count}));`);
  const env = { NODE_OPTIONS: `--require ${probe}` };
  const servers = await Promise.all([fleet.addGateway([], env), fleet.addWorker(undefined, env)]);
  const result = surroundings.remote();
  expect((await result.get()).loaded).toBe(0);
  expect((await getTask(result)).traceparent).toBeUndefined();
  const traced = await fleet.addGateway([], { ...env, ...collector.env });
  await Promise.all([...servers, traced].map((server) => server.stop()));
  for (const server of servers) expect(new Set(server.stdout.match(/loaded \d+/g))).toEqual(new Set(["loaded 0"]));
  expect(traced.stdout).toMatch(/loaded [1-9]/);
});
