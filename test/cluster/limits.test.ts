import { once } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { put } from "taskfleet";
import { describe, expect, test } from "vitest";
import { randomTaskId } from "../../core/ids.js";
import { LIMITS } from "../../core/limits.js";
import { serviceDefinition } from "../../proto/load.js";
import { add, countDown, echo } from "../fixtures/tasks.js";
import { ownFleet, sharedFleet } from "../harness/fleet.js";
import { ROOT } from "../harness/processes.js";
import { frame, rawConnection } from "../harness/raw-grpc.js";
import { until } from "../harness/until.js";

const entry = "test/fixtures/tasks.ts";
const MiB = 2 ** 20;
const ID = "a".repeat(40);
const SESSION = serviceDefinition("TaskService").Session!;
const many = (count, item) => Array.from({ length: count }, () => item);
const overLimit = (words) => ({ reason: "LIMIT_EXCEEDED", message: expect.stringMatching(words) });

describe("past a limit", () => {
  const fleet = sharedFleet({ entry });
  const submit = (...tasks) => fleet.api.call("TaskService", "Submit", { tasks });
  const submitOne = (spec) => submit({ function: "echo", ...spec });
  const deploy = async (changes) => {
    const { deployment } = await fleet.api.call("DeploymentService", "GetDeployment", {});
    return fleet.api.call("DeploymentService", "Deploy", { deployment: { ...deployment, ...changes } });
  };

  /** Each sends the given amount. */
  const senders = {
    objectBytes: (sizeBytes) =>
      submitOne({ args: [{ upload: { key: "a".repeat(32), sha256: "a".repeat(64), sizeBytes } }] }),
    argumentsPerTask: (count) => submitOne({ args: many(count, { json: "1" }) }),
    specBytes: (bytes) => submitOne({ args: many(Math.ceil(bytes / 1000), { json: "1".padEnd(1000) }) }),
    referencesPerTask: (count) => submitOne({ args: [{ json: "1", holds: many(count, ID) }] }),
    returnsPerTask: (returns) => submitOne({ returns }),
    keyLength: (length) => submitOne({ key: "k".repeat(length) }),
    nameLength: (length) => submitOne({ options: { name: "n".repeat(length) } }),
    runtimeEnvBytes: (bytes) => submitOne({ options: { runtimeEnv: { env: { BIG: "x".repeat(bytes) } } } }),
    messageBytes: (bytes) => submitOne({ args: [{ raw: Buffer.alloc(bytes) }] }),
    tasksPerRequest: (count) => fleet.api.call("TaskService", "Submit", { tasks: many(count, { function: "echo" }) }),
    idsPerRequest: (count) => fleet.api.call("ObjectService", "Get", { objectIds: many(count, ID) }),
    functionsPerDeployment: (count) => deploy({ functions: many(count, { name: "f" }) }),
    filesPerDeployment: (count) => deploy({ files: many(count, { path: "f" }) }),
  };

  test.each(Object.entries(senders))("%s: the refusal states the limit, and nothing is stored", async (name, send) => {
    await expect(send(LIMITS[name] + 1)).rejects.toMatchObject({
      reason: name === "nameLength" ? "INVALID_ARGUMENT" : "LIMIT_EXCEEDED",
      message: expect.stringContaining(String(LIMITS[name])),
    });
    expect(await fleet.store.hlen("tf:{default}:rows")).toBe(0);
  });

  test("a message of 30 million empty tasks is refused before it is decoded", async () => {
    const { stream, status } = rawConnection(fleet.address)("/taskfleet.v1.TaskService/Submit");
    stream.end(frame(Buffer.alloc(60_000_000, "0a00", "hex")));
    expect((await status).message).toMatch(`over the limit of ${LIMITS.partsPerRequest}`);
  });

  test("the SDK refuses a value that is nested too deeply, and too many kinds of resource", async () => {
    const nested = many(201, 0).reduce((inner) => [inner], 0);
    await expect(async () => echo.run(nested)).rejects.toMatchObject(overLimit(/more than 200 levels/));
    const resources = Object.fromEntries(many(33, 0).map((_, at) => [`r${at}`, 1]));
    await expect(async () => echo.options({ resources }).run(1)).rejects.toMatchObject(overLimit(/limit is 32/));
  });
});

describe("past a limit that the test lowers, since reaching it takes long", () => {
  const lowered = { objectBytes: 3 * MiB, openCalls: 20, waitsPerSession: 5, taskDepth: 5, tokensPerNamespace: 0 };
  const limits = pathToFileURL(`${ROOT}dist/core/limits.js`).href;
  const preload = `import { LIMITS } from "${limits}"; Object.assign(LIMITS, ${JSON.stringify(lowered)});`;
  const fleet = sharedFleet({
    entry,
    env: { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(preload)}` },
  });

  test("an upload is cut off, as are nested tasks and new tokens", async () => {
    await expect(put(Buffer.alloc(4 * MiB))).rejects.toMatchObject(overLimit(/Bytes in one object/));
    expect(await countDown.run(5)).toBe("liftoff");
    await expect(countDown.run(6)).rejects.toThrow(/Levels of tasks within tasks: 6 is over the limit of 5/);
    const create = fleet.api.call("TokenService", "CreateToken", { role: "TOKEN_ROLE_READ" });
    await expect(create).rejects.toMatchObject(overLimit(/Tokens in one namespace/));
  });

  test("a session that waits for too much is ended", async () => {
    const { stream, status } = rawConnection(fleet.address)(SESSION.path);
    stream.resume().write(frame(SESSION.requestSerialize({ get: many(6, 0).map(randomTaskId) })));
    expect((await status).message).toMatch(/Objects that a session waits for: 6 is over the limit of 5/);
  });

  test("a call too many is OVERLOADED, until another ends", async () => {
    const call = rawConnection(fleet.address);
    const sessions = many(lowered.openCalls + 1, 0).map(() => call(SESSION.path));
    expect((await sessions.at(-1)!.status).message).toMatch(/^OVERLOADED: This gateway has 20 open calls/);
    const waiting = fleet.api.call("NodeService", "ListNodes", {});
    for (const { stream } of sessions) stream.close(8);
    expect((await waiting).nodes).toHaveLength(1);
  });
});

test("a nearly full Redis refuses submissions and still answers reads", async () => {
  const fleet = await ownFleet({ entry, workers: [], redisMemoryBytes: 16 * MiB });
  const kept = await put("kept");
  const tasks = many(20, { function: "echo", args: [{ json: "1".padEnd(50_000) }] });
  const fill = async () => {
    for (let count = 0; count < 20; count++) await fleet.api.stream("TaskService", "Submit", { tasks }).next();
  };
  await expect(fill()).rejects.toMatchObject({ reason: "STORE_FULL", message: expect.stringMatching(/of its 16MB/) });
  expect(await kept.get()).toBe("kept");
});

describe("a reader that stops", () => {
  const fleet = sharedFleet({ entry });
  const residentBytes = () =>
    1024 * Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${fleet.gateways[0]!.pid}/status`, "utf8"))![1]);

  test("holds up its session's requests, and then gets every reply", async () => {
    const value = await put("x".repeat(60_000));
    const { stream, status } = rawConnection(fleet.address)(SESSION.path);
    // Each request draws 60 KB for the value, and 100 refusals.
    const request = {
      parentId: ID,
      get: [value.id],
      tasks: many(100, { function: "echo", args: [{ json: "[".padEnd(2000) }] }),
    };
    const bytes = frame(SESSION.requestSerialize(request));
    let sent = 0;
    for (let stalled = false; !stalled && sent < 200; sent++) {
      if (stream.write(bytes)) continue;
      // The SDK's calls show that the gateway has had time to read.
      const roundTrips = async () => {
        for (const _ of many(10, 0)) await Promise.all([add.run(1, 2), sleep(50)]);
        return true;
      };
      stalled = await Promise.race([once(stream, "drain").then(() => false), roundTrips()]);
    }
    expect(sent).toBeLessThan(100);
    let received = 0;
    stream.on("data", (data) => (received += data.length)).end();
    expect((await status).code).toBe(0);
    expect(received).toBeGreaterThan(sent * 5000);
  });

  test("does not make the gateway hold the downloads that it asked for", async () => {
    const large = await put(Buffer.alloc(100 * MiB));
    const before = residentBytes();
    const call = rawConnection(fleet.address);
    const download = serviceDefinition("ObjectService").Download!;
    const downloads = many(4, 0).map(() =>
      call(download.path).stream.end(frame(download.requestSerialize({ objectId: large.id }))),
    );
    await Promise.all(downloads.map((stream) => once(stream, "response")));
    // By the time that a reader who keeps up has had it all, the gateway could have read it for the others too.
    expect((await large.get()).length).toBe(100 * MiB);
    await until(
      "the gateway holds far less than the 400 MiB that are unread",
      () => residentBytes() - before < 200 * MiB,
      5000,
    );
  });
});
