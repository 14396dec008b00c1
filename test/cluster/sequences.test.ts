import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer, connect as dial } from "node:net";
import fc from "fast-check";
import { getTask, inout, input, output, put, remote, sequence, sequenceRun } from "taskfleet";
import { describe, expect, onTestFinished, test } from "vitest";
import { MAPPERS } from "../../core/sequences/sequence.js";
import { strassen } from "../../examples/strassen/strassen.js";
import { compareEdges, toSequence } from "../../examples/workflow-replay/replay.js";
import { parseTrace } from "../../examples/workflow-replay/trace.js";
import * as f from "../fixtures/sequences.js";
import { readRows } from "../harness/audit.js";
import { ownFleet, sharedFleet } from "../harness/fleet.js";
import { randomSequence, runInOrder } from "../unit/sequences/notation.js";

const entry = "test/fixtures/sequences.ts";
const numbers = (count) => Array.from({ length: count }, (_, index) => index);

describe("on two workers", () => {
  const fleet = sharedFleet({
    entry,
    workers: [
      ["--cpus", "2"],
      ["--cpus", "2"],
    ],
  });
  const nodeIds = () => fleet.workers.map((worker) => worker.nodeId).sort();

  /** Returns a function that gives the rows made since. */
  async function rowsFromNow() {
    const before = await readRows(fleet.store);
    return async () => [...(await readRows(fleet.store)).values()].filter((row) => !before.has(row.key));
  }

  test("a sequence has a plan, and returns what is kept", async () => {
    const steps = sequence({ mapper: "OPT_COMM" });
    const [a, b] = [steps.variable("a", 1), steps.variable("b")];
    steps.call(f.add, input(a), 2, output(b));
    steps.call(f.double.options({ name: "twice" }), inout(b));
    expect(await steps.plan()).toEqual({
      mapper: "OPT_COMM",
      calls: [
        { function: "add", level: 0, node: nodeIds()[0] },
        { function: "double", name: "twice", level: 1, node: nodeIds()[0] },
      ],
      edges: [{ from: 0, to: 1, kind: "RAW", variable: "b", waits: true }],
      levels: [[0], [1]],
      results: ["b"],
    });
    expect(await steps.diagram("mermaid")).toContain('c0 -->|"RAW b"| c1');
    expect(await steps.run({ keep: [b] })).toEqual({ b: 6 });
    expect(await steps.run({ keep: [a] })).toEqual({ a: 1 });
    expect(await steps.run({ keep: [] })).toEqual({});
  });

  test("random sequences give the values of running them in order, under every mapper and mode", async () => {
    const modes = MAPPERS.flatMap((mapper) =>
      numbers(4).map((n) => ({ mapper, barrier: n > 1, conservative: n % 2 > 0 })),
    );
    const check = async ({ variables, calls, keep }, mode) => {
      const steps = sequence(mode);
      const named = {};
      for (const { name, initial, sizeBytes, ...traits } of variables) {
        named[name] = steps.variable(name, initial?.value, { ...traits, size: sizeBytes });
      }
      const uses = { IN: input, OUT: output, INOUT: inout };
      for (const [index, { args }] of calls.entries()) {
        const count = args.filter((each) => each.mode.endsWith("OUT")).length;
        steps.call(f.mix, index, count, ...args.map((each) => uses[each.mode]?.(named[each.variable]) ?? each.value));
      }
      const results = await steps.run({ keep: keep?.map((name) => named[name]) });
      expect(results).toEqual(runInOrder({ variables, calls, keep }, f.digests));
    };
    const property = fc.asyncProperty(randomSequence, async (random) => {
      await Promise.all(modes.map((mode) => check(random, mode)));
    });
    await fc.assert(property, { seed: 5, numRuns: 12, endOnFailure: true });
  });

  test("calls run where the mapper put them, unless they name a node or ask for what it lacks", async () => {
    const [first, second] = nodeIds();
    const steps = sequence({ mapper: "AVERAGE" });
    for (const index of numbers(4)) steps.call(f.whereAmI, output(steps.variable(`v${index}`)));
    steps.call(f.whereAmI.options({ node: first }), output(steps.variable("pinned")));
    expect(Object.values(await steps.run()).map(({ node }) => node)).toEqual([first, first, first, second, first]);
    steps.call(f.whereAmI.options({ resources: { gpu: 1 } }));
    expect((await steps.plan()).calls[5].node).toBeUndefined();
  });

  test("OPT_COMP plans with what the fleet has measured, unless a duration is declared", async () => {
    const steps = sequence({ mapper: "OPT_COMP" });
    const call = steps.call(f.appendSlowly, fleet.path("measured"), "", 300);
    await steps.run();
    await expect.poll(async () => (await steps.plan()).makespanMs).toBeGreaterThan(250);
    call.lasts("9s", { [nodeIds()[1]]: "4s" });
    expect(await steps.plan()).toMatchObject({ makespanMs: 4000, calls: [{ node: nodeIds()[1] }] });
  });

  test("the longest path starts first, and passes what is queued", async () => {
    const log = fleet.path("order");
    const alone = f.logged.options({ node: nodeIds()[0], resources: { cpu: 2 }, crashRetries: 0 });
    const steps = sequence();
    const head = steps.variable("head");
    steps.call(alone, log, 1).lasts(1);
    steps.call(alone, log, 2).lasts(2);
    steps.call(alone, log, 3, output(head)).lasts(1);
    steps.call(alone, log, 4, input(head)).lasts(9);
    await steps.run();
    // The node may ask for more work just before it commits 3, and then 2 goes ahead of 4.
    expect(readFileSync(log, "utf8")).toMatch(/^3\n(4\n2|2\n4)\n1\n$/);
  });

  test("reads and writes of an external variable happen in order", async () => {
    const steps = sequence();
    const path = fleet.path("external");
    const file = steps.variable("file", path, { external: true });
    steps.call(f.appendSlowly, inout(file), "a", 100);
    steps.call(f.readText, input(file), 100, output(steps.variable("seen")));
    steps.call(f.appendSlowly, path, "b", 50, output(file));
    steps.call(f.appendSlowly, path, "c", 0, output(file));
    expect(await steps.run()).toMatchObject({ seen: "a" });
    expect(readFileSync(path, "utf8")).toBe("abc");
  });

  test.each([false, true])(
    "with barrier %s, a call passes a slow one of the level before or waits",
    async (barrier) => {
      const [gate, log] = [fleet.path(`gate-${barrier}`), fleet.path(`log-${barrier}`)];
      const steps = sequence({ barrier });
      steps.call(f.gated, gate, 0);
      for (const index of numbers(3)) {
        const value = steps.variable(`v${index}`);
        steps.call(f.add, index, 1, output(value));
        steps.call(f.logged, log, input(value));
      }
      const ended = [];
      const run = steps.run({ onProgress: (progress) => ended.push(progress.ended) });
      await expect.poll(() => ended.at(-1)).toBe(barrier ? 3 : 6);
      await f.whereAmI.run(100);
      expect(existsSync(log)).toBe(!barrier);
      writeFileSync(gate, "");
      await run;
      expect(ended.at(-1)).toBe(7);
    },
  );

  test("Strassen is 25 calls in 4 levels, and right", async () => {
    const { steps, run } = strassen(Float64Array.of(1, 2, 3, 4), Float64Array.of(5, 6, 7, 8));
    const { calls, edges, levels } = await steps.plan();
    expect([calls.length, levels.map((level) => level.length)]).toEqual([25, [10, 7, 6, 2]]);
    expect(edges.map((edge) => edge.kind)).toEqual(Array(26).fill("RAW"));
    expect([...(await run())]).toEqual([19, 22, 43, 50]);
  });

  test.each([128, 256])("Strassen of side %i sends 8 blocks over the client's link and gets 4", async (side) => {
    const bytes = { sent: 0, received: 0 };
    const proxy = createServer((client) => {
      const gateway = dial(Number(fleet.address.split(":")[1]), "127.0.0.1");
      client.on("data", (data) => (bytes.sent += data.length)).on("error", () => gateway.destroy());
      gateway.on("data", (data) => (bytes.received += data.length)).on("error", () => client.destroy());
      client.pipe(gateway).pipe(client);
    }).listen(0, "127.0.0.1");
    await once(proxy, "listening");
    fleet.connect({ address: `127.0.0.1:${proxy.address().port}` });
    onTestFinished(() => {
      fleet.connect();
      proxy.close();
    });
    const matrix = (step) => Float64Array.from({ length: side * side }, (_, at) => (at * step) % 101);
    const [a, b] = [matrix(7), matrix(13)];
    expect(
      Buffer.from((await strassen(a, b, "OPT_COMM").run()).buffer).equals(Buffer.from(f.times.local(a, b).buffer)),
    ).toBe(true);
    expect(bytes.sent / (a.byteLength / 4)).toBeCloseTo(8, 0);
    expect(bytes.received / (a.byteLength / 4)).toBeCloseTo(4, 0);
  });

  test("a trace's edges are inferred from its files, and it replays", async () => {
    const tasks = [
      { id: "merge", parents: ["left", "right"], inputFiles: ["l", "r"] },
      { id: "left", parents: ["split"], inputFiles: ["x", "y"], outputFiles: ["l"] },
      { id: "right", parents: ["split", "left"], inputFiles: ["y"], outputFiles: ["r"] },
      { id: "split", inputFiles: ["source"], outputFiles: ["x", "y"] },
    ];
    const specification = { tasks, files: [{ id: "source", sizeInBytes: 1e6 }] };
    const execution = { tasks: tasks.map(({ id }) => ({ id, runtimeInSeconds: 1 })) };
    const trace = parseTrace(JSON.stringify({ workflow: { specification, execution } }));
    const steps = toSequence(trace, { time: 0.01, size: 0.1 });
    expect(compareEdges(trace, await steps.plan())).toEqual({ inferred: 4, missing: ['["left","right"]'], extra: [] });
    expect(await steps.run()).toEqual({});
  });

  test("values are taken when the call is written, and may be Refs, large, or beyond JSON", async () => {
    const [list, stored] = [[1n], await put(5)];
    const steps = sequence();
    const kept = [
      steps.variable("ref", stored),
      steps.variable("large", Buffer.alloc(2 ** 21, 1)),
      steps.variable("__proto__"),
      steps.variable("total", [f.add.remote(1, 2), 4]),
    ];
    steps.call(f.echo, list, output(kept[2]));
    steps.call(f.sum, inout(kept[3]));
    steps.call(f.add, inout(kept[3]), input(kept[0]));
    steps.call(f.invert, input(kept[1]));
    list.push(2n);
    const { large, ...rest } = await steps.run({ keep: kept });
    expect(large.equals(Buffer.alloc(2 ** 21, 1))).toBe(true);
    expect(Object.entries(rest)).toEqual([
      ["ref", 5],
      ["__proto__", [1n]],
      ["total", 12],
    ]);
    expect(await stored.get()).toBe(5);
  });

  test("another client finds the results; all else is released as the run ends, and they when freed", async () => {
    const rows = await rowsFromNow();
    const steps = sequence();
    const data = steps.variable("data", Buffer.alloc(100_000));
    for (const size of [100_000, 100_000, 3]) steps.call(f.noise, size, inout(data));
    const { id } = await steps.submit();
    fleet.connect();
    const held = async () => (await rows()).filter((row) => row.keep !== 3).length;
    expect((await sequenceRun(id).result()).data).toHaveLength(3);
    await expect.poll(held).toBe(2);
    expect((await sequenceRun(id).result()).data).toHaveLength(3);
    await sequenceRun(id).free();
    await expect.poll(held).toBe(0);
    await expect(sequenceRun(id).result()).rejects.toMatchObject({ reason: "OBJECT_EXPIRED" });
    await expect(sequenceRun("0".repeat(40)).result()).rejects.toMatchObject({ reason: "NOT_FOUND" });
  });

  test("a failure names its call, and leaves nothing running", async () => {
    const rows = await rowsFromNow();
    const steps = sequence();
    const value = steps.variable("value");
    steps.call(f.gated, fleet.path("never"), 0);
    steps.call(f.boom.options({ name: "fuse" }), "bang", output(value));
    steps.call(f.logged, fleet.path("after-failure"), input(value));
    const run = await steps.submit();
    await expect(run.result()).rejects.toMatchObject({
      reason: "TASK_FAILED",
      message: expect.stringMatching(/^calls\[1\] "fuse" \(boom\): .*bang/),
      cause: { code: "E_BOOM" },
    });
    expect((await rows()).map((row) => row.state).sort((a, b) => a - b)).toEqual([16, 16, 16, 32]);
    expect(existsSync(fleet.path("after-failure"))).toBe(false);
  });

  test.each([
    [
      (s, x, y) => s.call(f.add, 1, 2, output(x), output(y)),
      /^calls\[1\] \(add\): .*2 returns, and it returned no array/,
    ],
    [(s) => s.call(f.failsBelow), /^calls\[1\] \(failsBelow\): .*below/],
    [(s) => s.call(f.echo, f.boom.remote("outside")), /^calls\[1\] \(echo\): .*outside/],
  ])("failure %# at run time names the call", async (write, message) => {
    const steps = sequence();
    steps.call(f.add, 1, 1);
    write(steps, steps.variable("x"), steps.variable("y"));
    await expect(steps.run()).rejects.toThrow(message);
  });

  test.each([
    [(s, x) => s.call(f.double, inout(x)), /^calls\[1\] \(double\) reads "x", which has no value/],
    [(s) => s.call(remote("dubble")), /^calls\[1\] \(dubble\): No function .* Did you mean "double"/],
    [(s, x) => s.call(f.divide, 7, 2, output(x)), /^calls\[1\] \(divide\): The call has 1 output .* returns 2/],
    [(s, x) => s.call(f.double, x), /^calls\[1\] \(double\): wrap variable "x"/],
    [
      (s) => s.call(f.double, input(sequence().variable("x", 1))),
      /^calls\[1\] \(double\): "x" is not a variable of this/,
    ],
    [
      (s) => s.call(f.echo, { [Symbol.for("taskfleet.handle")]: { kind: "ref", id: "1".repeat(40), resolve: true } }),
      /^calls\[1\] \(echo\): .*1{40}/,
    ],
    [() => sequence({ mapper: "BEST" }), /no mapper "BEST"/],
    [() => sequence({ barier: true }), /Did you mean "barrier"/],
  ])("bad sequence %# is refused, and none of it is stored", async (write, message) => {
    const rows = await rowsFromNow();
    const steps = sequence();
    steps.call(f.add, 1, 1);
    await expect((async () => (write(steps, steps.variable("x")), steps.run()))()).rejects.toThrow(message);
    expect(await rows()).toEqual([]);
  });

  test("a timeout cancels run(), and only ends the wait of result()", async () => {
    const rows = await rowsFromNow();
    const unfinished = async () => (await rows()).filter((row) => row.state < 8).length;
    const steps = sequence();
    steps.call(f.gated, fleet.path("never"), 0);
    await expect(steps.run({ timeout: 50 })).rejects.toMatchObject({ reason: "WAIT_TIMED_OUT" });
    expect(await unfinished()).toBe(0);
    const run = await steps.submit();
    await expect(run.result({ timeout: 50 })).rejects.toMatchObject({ reason: "WAIT_TIMED_OUT" });
    expect((await getTask(run.id)).waiting.reason).toBe("ARGUMENTS");
    expect([await run.cancel(), await run.cancel(), await unfinished()]).toEqual([true, false, 0]);
    await expect(run.result()).rejects.toMatchObject({ reason: "TASK_CANCELLED" });
  });

  test("a task can run sequences, and its retry finds them done", async () => {
    expect(await f.nested.run(fleet.path("nested"))).toEqual([1, { b: 3 }, { b: 3 }]);
    expect(readFileSync(fleet.path("nested"), "utf8")).toBe("1\n1\n1\n");
  });

  test("wide levels pass a barrier, and a large value is stored once for all its readers", async () => {
    const steps = sequence({ barrier: true });
    const list = steps.variable("list", Array(5000).fill(1));
    const totals = numbers(1500).map((index) => steps.variable(`v${index}`));
    for (const total of totals) steps.call(f.sum, input(list), output(total));
    for (const [index, total] of totals.entries()) steps.call(f.add, inout(total), index);
    expect(Object.values(await steps.run())).toEqual(numbers(1500).map((index) => 5000 + index));
    expect(await fleet.store.memory("USAGE", "tf:{default}:specs", "SAMPLES", 0)).toBeLessThan(10e6);
  });

  test("any gRPC client can submit in JSON, and a resend is the same run", async () => {
    const log = fleet.path("resend");
    const args = [{ value: { json: JSON.stringify(log) } }, { inout: "n" }, { input: "padding" }];
    const variables = [
      { name: "n", initial: { json: "7" } },
      { name: "padding", initial: { json: JSON.stringify("x".repeat(100_000)) } },
    ];
    const calls = [
      { function: "logged", args, durationMs: 2 },
      { function: "whereAmI", durationMs: 1 },
    ];
    const request = { parentId: "a".repeat(40), sequence: { variables, calls } };
    const { id } = await fleet.api.call("SequenceService", "SubmitSequence", request);
    const { results } = await fleet.api.call("SequenceService", "GetSequence", { id });
    expect(results).toMatchObject([{ variable: "n", result: { json: "7" } }]);
    // As when the fleet has measured something new in between.
    calls[1].durationMs = 3;
    expect(await fleet.api.call("SequenceService", "SubmitSequence", request)).toMatchObject({ id });
    expect(readFileSync(log, "utf8")).toBe("7\n");
  });

  test("the command plans, runs, detaches and attaches", async () => {
    const file = fleet.path("steps.yaml");
    const calls = [
      "{ function: divide, args: [input: n, 2, output: q, output: r] }",
      "{ function: double, args: [inout: q] }",
    ];
    writeFileSync(file, `\uFEFFvariables: { n: 7 }\r\ncalls: [${calls.join(", ")}]\r\n`);
    const command = async (...args) => (await fleet.command(["sequence", ...args])).stdout.trim();
    const [results, plan, id] = await Promise.all([command(file), command(file, "--plan"), command(file, "--detach")]);
    expect(results).toBe('{"q":6,"r":1}');
    expect(plan).toBe(
      "mapper: AGENT\nlevel 0\n  calls[0] (divide)\nlevel 1\n  calls[1] (double): RAW q from 0\nresults: q, r",
    );
    expect(await command("--attach", id)).toBe(results);
  });
});

test("an empty sequence needs nothing; calls wait for a first node, and leave one that has died", async () => {
  const fleet = await ownFleet({ workers: [] });
  expect(await sequence().run({ onProgress() {} })).toEqual({});
  await fleet.deploy(entry);
  const steps = sequence({ mapper: "ROUND_ROBIN" });
  const value = steps.variable("value", 1);
  steps.call(f.gated, fleet.path("open"), inout(value));
  steps.call(f.double, inout(value));
  const early = await steps.submit();
  expect(early.warnings.join()).toContain("will wait");

  const doomed = await fleet.addWorker();
  expect((await steps.plan()).calls.map((call) => call.node)).toEqual([doomed.nodeId, doomed.nodeId]);
  const mapped = await steps.submit();
  await doomed.stop("SIGKILL");
  await fleet.addWorker();
  writeFileSync(fleet.path("open"), "");
  expect([await early.result(), await mapped.result()]).toEqual([{ value: 2 }, { value: 2 }]);
});
