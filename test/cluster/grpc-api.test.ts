// The API as a client in any language sees it: the proto files and a stock gRPC library, with its default limits.
import { execFile } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { readdirSync, writeFileSync } from "node:fs";
import { promisify } from "node:util";
import { credentials, loadPackageDefinition, status } from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";
import { protoPath as healthProto } from "grpc-health-check";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { sharedFleet } from "../harness/fleet.js";
import { ROOT } from "../harness/processes.js";
import { condaProgram } from "../harness/programs.js";
import { until } from "../harness/until.js";

const workers = [
  ["--cpus", "1"],
  ["--cpus", "1"],
];
const fleet = sharedFleet({ entry: "test/fixtures/tasks.ts", workers });

const files = readdirSync(`${ROOT}proto/taskfleet/v1`).map((file) => `taskfleet/v1/${file}`);
const definition = loadSync([...files, healthProto], { includeDirs: [`${ROOT}proto`], longs: Number, enums: String });
const { taskfleet, grpc } = loadPackageDefinition(definition);
let [tasks, objects, health] = [];
beforeAll(() => {
  const services = [taskfleet.v1.TaskService, taskfleet.v1.ObjectService, grpc.health.v1.Health];
  [tasks, objects, health] = services.map((Service) => new Service(fleet.address, credentials.createInsecure()));
});
afterAll(() => {
  for (const client of [tasks, objects, health]) client.close();
});

const ask = (client, method, request, options = {}) => promisify(client[method]).call(client, request, options);
const json = (...values) => values.map((value) => ({ json: JSON.stringify(value) }));
const newId = () => randomBytes(20).toString("hex");
const submit = async (...specs) => (await ask(tasks, "Submit", { tasks: specs })).receipts;
const valuesOf = async (objectIds) => (await ask(objects, "Get", { objectIds })).results.map((result) => result.json);
const gated = (name, options?) => ({ function: "gated", args: json(fleet.path(name), 1), options });
const open = (name) => writeFileSync(fleet.path(name), "");

/** The gRPC code, the stable reason and the message of a call that must be refused. */
async function refusal(call: Promise<unknown>) {
  const error = await call.then(
    () => expect.unreachable("The call was accepted."),
    (thrown) => thrown,
  );
  return [status[error.code], error.metadata.get("taskfleet-reason")[0], error.details];
}

describe("Call", () => {
  test("takes and gives JSON and raw bytes", async () => {
    expect((await ask(tasks, "Call", { function: "divide", args: json(7, 2) })).results).toMatchObject(json(3, 1));
    const raw = Buffer.from([0, 255]);
    expect((await ask(tasks, "Call", { function: "echo", args: [{ raw }] })).results).toMatchObject([{ raw }]);
  });

  test("gives a task's failure as its result", async () => {
    const { taskId, results } = await ask(tasks, "Call", { function: "boom", args: json("no") });
    expect(results[0].failure).toMatchObject({ reason: "TASK_FAILED", taskId, thrown: { name: "RangeError" } });
  });

  test("ends at its deadline, and the task goes on", async () => {
    const request = { ...gated("deadline"), key: "deadline" };
    const [{ taskId }] = await submit(request);
    expect((await refusal(ask(tasks, "Call", request, { deadline: Date.now() + 200 })))[0]).toBe("DEADLINE_EXCEEDED");
    open("deadline");
    expect(await ask(tasks, "Call", request)).toMatchObject({ taskId, results: json(1) });
  });

  test.each([
    [{ function: "ecko" }, "NOT_FOUND", "FUNCTION_NOT_DEPLOYED", /"ecko".*"echo"/],
    [{ function: "echo", args: [{ objectId: "xyz" }] }, "INVALID_ARGUMENT", "MALFORMED_ID", /40 hex digits/],
    [{ function: "echo", args: [{ objectId: "ab".repeat(20) }] }, "NOT_FOUND", "UNKNOWN_REFERENCE", /(ab){20}/],
    [{ function: "echo", args: [{ json: "{" }] }, "INVALID_ARGUMENT", "INVALID_ARGUMENT", /Argument 0.*JSON/],
    [{ function: "echo", args: [{}] }, "INVALID_ARGUMENT", "INVALID_ARGUMENT", /Argument 0 is empty/],
  ])("refuses %j, naming the cause", async (request, code, reason, message) => {
    expect(await refusal(ask(tasks, "Call", request))).toEqual([code, reason, expect.stringMatching(message)]);
  });
});

describe("Submit", () => {
  const chain = (length) =>
    Array.from({ length }, (_, at) => ({
      function: "add",
      args: at % 100 === 0 ? json(at, 1) : [{ earlier: { task: at - 1 } }, ...json(1)],
    }));

  test("lets a task take earlier tasks' results, whole or inside a value", async () => {
    const slots = [0, 1].map((task) => ({ path: [String(task)], earlier: { task } }));
    const receipts = await submit(
      { function: "divide", args: json(17, 5) },
      { function: "add", args: [{ earlier: { task: 0, index: 1 } }, ...json(10)] },
      { function: "sum", args: [{ json: "[null,null,100]", slots }] },
    );
    expect(await valuesOf(receipts.flatMap((receipt) => receipt.returnIds))).toEqual(["3", "2", "12", "115"]);
  });

  test.each([
    [3, { function: "missing" }, "FUNCTION_NOT_DEPLOYED"],
    [3, { function: "echo", args: [{ earlier: { task: 2 } }] }, "UNKNOWN_REFERENCE"],
    [3, { function: "echo", args: [{ objectId: newId() }] }, "UNKNOWN_REFERENCE"],
    [5000, { function: "echo", args: [{ objectId: newId() }] }, "UNKNOWN_REFERENCE"],
    [5000, { function: "echo", args: json("other"), key: "taken" }, "ALREADY_EXISTS"],
  ])("leaves nothing of a batch of %i that ends in a fault (%#)", async (length, fault, reason) => {
    await ask(tasks, "Call", { function: "echo", key: "taken" });
    const [parentId, good] = [newId(), chain(length - 1)];
    good[0].key = parentId;
    const [, given, message] = await refusal(ask(tasks, "Submit", { parentId, tasks: [...good, fault] }));
    expect([given, message]).toEqual([reason, expect.stringContaining(`Task ${length - 1}:`)]);
    expect(await fleet.store.keys("*staged*")).toEqual([]);
    const { receipts } = await ask(tasks, "Submit", { parentId, tasks: good });
    expect(receipts.filter((receipt) => receipt.deduplicated)).toEqual([]);
    expect(await valuesOf(receipts.at(-1).returnIds)).toEqual([String(length - 1)]);
  });

  test("records 20,000 tasks at once, and finds them when they are sent again", async () => {
    const request = { parentId: newId(), tasks: chain(20_000) };
    const { receipts } = await ask(tasks, "Submit", request);
    const values = await valuesOf(receipts.map((receipt) => receipt.returnIds[0]));
    expect(values).toEqual(request.tasks.map((_, at) => String(at + 1)));
    const again = await ask(tasks, "Submit", request);
    expect(again.receipts).toEqual(receipts.map((receipt) => ({ ...receipt, deduplicated: true })));
  });

  test("makes two equal calls two tasks, unless they have a key", async () => {
    const spec = { function: "add", args: json(1, 2) };
    const [first, second, keyed] = await submit(spec, spec, { ...spec, key: "invoice" });
    expect(first.taskId).not.toBe(second.taskId);
    expect(keyed.deduplicated).toBeFalsy();
    expect(await submit({ ...spec, key: "invoice" })).toEqual([{ ...keyed, deduplicated: true }]);
    const other = submit({ function: "add", args: json(1, 3), key: "invoice" });
    expect(await refusal(other)).toEqual(["ALREADY_EXISTS", "ALREADY_EXISTS", expect.stringContaining("invoice")]);
  });
});

describe("objects", () => {
  test("a put can be repeated, but its ID never names other bytes", async () => {
    const request = { parentId: newId(), value: { json: "20" } };
    const { objectId } = await ask(objects, "Put", request);
    expect(await ask(objects, "Put", request)).toEqual({ objectId });
    expect((await refusal(ask(objects, "Put", { ...request, value: { json: "21" } })))[0]).toBe("ALREADY_EXISTS");
    const [{ returnIds }] = await submit({ function: "add", args: [{ objectId }, { objectId }] });
    expect(await valuesOf([objectId, ...returnIds])).toEqual(["20", "40"]);
  });

  test("a value larger than a message goes up and comes down in chunks", async () => {
    const chunks = Array.from({ length: 6 }, () => randomBytes(1024 * 1024));
    const { blob } = await promisify((done) => {
      const upload = objects.Upload(done);
      for (const chunk of chunks) upload.write({ chunk });
      upload.end();
    })();
    const whole = Buffer.concat(chunks);
    expect(blob.sha256).toBe(createHash("sha256").update(whole).digest("hex"));
    const { objectId } = await ask(objects, "Put", { value: { upload: blob } });
    const [result] = (await ask(tasks, "Call", { function: "echo", args: [{ objectId }] })).results;
    expect(result.large).toMatchObject({ sizeBytes: whole.length, sha256: blob.sha256 });
    const replies = await objects.Download({ objectId: result.objectId }).toArray();
    expect(Buffer.concat(replies.flatMap((reply) => reply.chunk ?? [])).equals(whole)).toBe(true);
  });

  test("Wait gives ready and pending in order, counts a failure as ready, and times out without an error", async () => {
    const receipts = await submit({ function: "boom" }, gated("wait"), { function: "add", args: json(1, 1) });
    const objectIds = receipts.map((receipt) => receipt.returnIds[0]);
    const partly = { ready: [objectIds[0], objectIds[2]], pending: [objectIds[1]] };
    expect(await ask(objects, "Wait", { objectIds, count: 2 })).toEqual(partly);
    expect(await ask(objects, "Wait", { objectIds, count: 3, timeoutMs: 50 })).toEqual(partly);
    open("wait");
    expect(await ask(objects, "Wait", { objectIds, count: 3 })).toEqual({ ready: objectIds });
  });

  test("an unknown object never hangs", async () => {
    const objectIds = [newId()];
    expect((await ask(objects, "Get", { objectIds })).results[0].failure.reason).toBe("UNKNOWN_REFERENCE");
    expect((await refusal(ask(objects, "Wait", { objectIds })))[1]).toBe("UNKNOWN_REFERENCE");
    expect((await refusal(objects.Download({ objectId: objectIds[0] }).toArray()))[1]).toBe("UNKNOWN_REFERENCE");
  });
});

test("GetTask gives the spec back whole, what the task waits for, and then its attempts", async () => {
  const spec = { function: "add", args: [{ earlier: {} }, ...json(2)], options: { name: "total", retries: 4 } };
  const [gate, { taskId, returnIds }] = await submit(gated("row"), spec);
  await expect
    .poll(async () => (await ask(tasks, "GetTask", { id: taskId })).task)
    .toMatchObject({
      spec: { ...spec, args: [{ objectId: gate.returnIds[0] }, ...json(2)], counter: 1 },
      summary: `add(@${gate.returnIds[0].slice(0, 8)}, 2)`,
      state: "TASK_STATE_WAITING",
      waiting: { reason: "ARGUMENTS", taskIds: [gate.taskId] },
    });
  open("row");
  await valuesOf(returnIds);
  const { task } = await ask(tasks, "GetTask", { id: returnIds[0] });
  expect(task).toMatchObject({ id: taskId, state: "TASK_STATE_DONE", attempts: [{ nodeId: task.nodeId }] });
  expect(fleet.workers.map((worker) => worker.nodeId)).toContain(task.nodeId);
  expect((await refusal(ask(tasks, "GetTask", { id: newId() })))[0]).toBe("NOT_FOUND");
});

describe("WatchTasks", () => {
  /** Resolves when the snapshot has ended. */
  async function watch(request) {
    const stream = tasks.WatchTasks(request).on("error", () => {});
    const seen = { changes: [], cursor: "", stop: () => stream.cancel() };
    onTestFinished(seen.stop);
    stream.on("data", ({ changes, cursor }) => {
      seen.changes.push(
        ...(changes ?? []).map(({ taskId, state }) => `${taskId} ${state.slice("TASK_STATE_".length)}`),
      );
      seen.cursor = cursor;
    });
    await until("the snapshot has ended", () => seen.cursor);
    return seen;
  }

  test("gives a snapshot and then each change, by state mask and by node", async () => {
    const [here, there] = fleet.workers.map(({ nodeId }) => ({ nodeId }));
    const [gate, next] = await submit(gated("watch", here), {
      function: "echo",
      args: [{ earlier: {} }],
      options: there,
    });
    const waiting = await watch({ stateMask: 1 });
    expect(waiting.changes).toEqual([`${next.taskId} WAITING`]);
    const taskIds = [gate.taskId, next.taskId];
    const elsewhere = await watch({ ...there, stateMask: 4 | 8, taskIds });
    open("watch");
    await expect.poll(() => elsewhere.changes).toEqual([`${next.taskId} RUNNING`, `${next.taskId} DONE`]);
    expect(waiting.changes).toHaveLength(1);
  });

  test("resumes after a cursor, with what was missed and no snapshot", async () => {
    const request = { stateMask: 8, function: "range" };
    const before = await ask(tasks, "Call", { function: "range", args: json(1), key: "before" });
    const first = await watch(request);
    expect(first.changes).toEqual([`${before.taskId} DONE`]);
    first.stop();
    const missed = await ask(tasks, "Call", { function: "range", args: json(2) });
    expect((await watch({ ...request, cursor: first.cursor })).changes).toEqual([`${missed.taskId} DONE`]);
  });

  test("says when a cursor is too old, or is none", async () => {
    const first = await watch({ stateMask: 32 });
    first.stop();
    // As happens by itself some minutes after the last watcher has gone.
    await fleet.store.del("tf:{default}:watch");
    const reasonFor = async (cursor) => (await refusal(tasks.WatchTasks({ cursor }).toArray()))[1];
    expect(await reasonFor(first.cursor)).toBe("CURSOR_TOO_OLD");
    expect(await reasonFor("yesterday")).toBe("INVALID_ARGUMENT");
  });
});

test("the health service answers for the server and for each service", async () => {
  for (const service of ["", "taskfleet.v1.TaskService"]) {
    expect(await ask(health, "Check", { service })).toEqual({ status: "SERVING" });
  }
});

const grpcurl = condaProgram("grpcurl", "grpcurl");

describe.skipIf(!grpcurl)("grpcurl, with nothing but reflection", () => {
  const run = async (...args) => (await promisify(execFile)(grpcurl!, ["-plaintext", ...args])).stdout;

  test("calls a function", async () => {
    const request = '{"function":"add","args":[{"json":"1"},{"json":"2"}]}';
    const reply = await run("-d", request, fleet.address, "taskfleet.v1.TaskService/Call");
    expect(JSON.parse(reply).results).toMatchObject(json(3));
  });

  test("sends maps, and a zero where that differs from no value", async () => {
    const options = { resources: { cpu: 0.5 }, crashRetries: 0 };
    const request = JSON.stringify({ function: "echo", options });
    const { taskId } = JSON.parse(await run("-d", request, fleet.address, "taskfleet.v1.TaskService/Call"));
    const row = await run("-d", JSON.stringify({ id: taskId }), fleet.address, "taskfleet.v1.TaskService/GetTask");
    expect(JSON.parse(row).task.spec.options).toMatchObject(options);
  });

  test("describes every service, with its comments, and checks health", async () => {
    const described = await run(fleet.address, "describe");
    for (const text of ["rpc Upload", "rpc Deploy", "Safe to retry"]) expect(described).toContain(text);
    expect(await run(fleet.address, "grpc.health.v1.Health/Check")).toContain("SERVING");
  });
});
