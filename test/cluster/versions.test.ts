import { readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { flush, getTask, remote } from "taskfleet";
import { describe, expect, onTestFinished, test } from "vitest";
import { publish } from "../../cli/deployment/publish.js";
import { makeProfile } from "../../core/tasks/profile.js";
import { GrpcTransport } from "../../sdk/transport/grpc-transport.js";
import { resolveConnection } from "../../sdk/transport/options.js";
import { createLog } from "../../services/host/log.js";
import { Store } from "../../services/store/store.js";
import { sharedFleet } from "../harness/fleet.js";
import { CLI, Program } from "../harness/processes.js";
import { installed, scratchFolders, writeFiles } from "../harness/projects.js";
import { until } from "../harness/until.js";

const folderWith = scratchFolders();
const source = (tag) => `import { existsSync, writeFileSync } from "node:fs";
  import { setTimeout as sleep } from "node:timers/promises";
  import { context, get, task } from "taskfleet";
  task("tag", () => "${tag}");
  const tree = task("tree", { retries: 1, backoff: 1 }, async (depth, gate) => {
    if (depth === 3 && gate) writeFileSync(gate + ".reached", "");
    while (depth === 3 && gate && !existsSync(gate)) await sleep(10);
    if (depth === 1 && context().attempt === 0) throw new Error("once");
    const below = depth === 0 ? [] : await get([tree.remote(depth - 1, gate), tree.remote(depth - 1, gate)]);
    return ["${tag}", ...below.flat()];
  });`;
const entryOf = (text) => join(folderWith({ "package.json": {}, "main.ts": text }), "main.ts");

describe("on a fleet", () => {
  // Every result is awaited from its submission, so a short retention loses none.
  const fleet = sharedFleet({
    gatewayFlags: ["--retention", "1s"],
    workers: [["--cpus", "2", "--executor-idle", "1s"]],
  });
  const listed = async () => (await fleet.api.call("DeploymentService", "ListDeployments", {})).deployments;
  const versions = {};

  test("a deployment in the middle of a graph mixes no versions and loses nothing", async () => {
    expect((await fleet.command(["rollback"])).stderr).toContain("nothing is deployed");
    versions.a = await fleet.deploy(entryOf(source("a")));
    const gate = fleet.path("gate");
    const old = [1, 2, 3].map(() => remote("tree").run(5, gate));
    await until("the graphs are half way", () => readdirSync(fleet.path("")).includes("gate.reached"));
    versions.b = await fleet.deploy(entryOf(source("b")));
    const fresh = remote("tree").run(5, gate);
    await flush();
    expect(await listed()).toMatchObject([
      { version: versions.b, current: true, replaced: versions.a, functions: 2 },
      { version: versions.a, unfinishedTasks: expect.toSatisfy((count) => count >= 3) },
    ]);
    writeFileSync(gate, "");
    expect(await Promise.all([...old, fresh])).toEqual(["a", "a", "a", "b"].map((tag) => Array(63).fill(tag)));
  });

  test("a broken deployment fails with file and line while the old one serves", async () => {
    const deploy = (text) => fleet.command(["deploy", entryOf(text)]);
    const [syntax, thrown, absent] = await Promise.all(
      ["\nconst = 1;", '\n\nthrow new Error("no");', `${source("x")}\nimport "absent";`].map(deploy),
    );
    expect(syntax).toMatchObject({ code: 1, stderr: expect.stringContaining("main.ts:2:7") });
    expect(thrown).toMatchObject({ code: 1, stderr: expect.stringContaining("main.ts:3:7") });
    expect(absent).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('main.ts:12:8: Could not resolve "absent"'),
    });
    expect(await remote("tag").run()).toBe("b");
  });

  test("a rollback undoes a deployment, and never leads back to one that was undone", async () => {
    expect((await fleet.command(["rollback"])).stdout).toBe(`rolled back to ${versions.a}\n`);
    expect(await remote("tag").run()).toBe("a");
    versions.c = await fleet.deploy(entryOf(source("c")));
    const [table, unknown] = await Promise.all([fleet.command(["deployments"]), fleet.command(["rollback", "ff"])]);
    expect(table.stdout).toMatch(
      new RegExp(`\n${versions.c} +current .*\n${versions.a} +previous .*\n${versions.b} +2`),
    );
    expect(unknown).toMatchObject({ code: 1, stderr: expect.stringContaining('No deployment has the version "ff"') });
    await fleet.command(["rollback", versions.b]);
    expect(await remote("tag").run()).toBe("b");
  });

  test("versions that nothing needs are collected everywhere, under submissions, and can be deployed again", async () => {
    const held = remote("tag")
      .options({ resources: { rare: 1 } })
      .remote();
    await flush();
    const { build } = await import("../../dist/cli/deployment/build.js");
    const built = await build(entryOf(source("d")), { local: false });
    const deployAs = async (tag) => {
      const code = Buffer.from(built.code.toString().replaceAll('"d"', `"${tag}"`));
      return (await publish(fleet.api, { ...built, code })).version;
    };
    const first = await deployAs("first");
    expect(await remote("tag").run()).toBe("first");
    const graphs = [];
    for (let round = 0; round < 11; round++) {
      if (round % 4 === 0) graphs.push(remote("tree").run(1));
      await deployAs(round);
    }
    for (const tags of await Promise.all(graphs)) expect(new Set(tags).size).toBe(1);

    await until("ten and the one that a task needs are left", async () => (await listed()).length === 11);
    expect((await listed()).at(-1).version).toBe(versions.b);
    await until("their blobs are gone", () => readdirSync(join(fleet.blobs, "default")).length === 11);
    const copies = () =>
      readdirSync(join(fleet.folder, "cache"), { recursive: true })
        .filter((file) => file.endsWith("module.mjs"))
        .map((file) => readFileSync(join(fleet.folder, "cache", file), "utf8").match(/"tag", \(\) => "(\w+)"/)[1]);
    await until("the worker has no copy", () => !copies().includes("a") && !copies().includes("first"));

    // As from a gateway that read the version before it went.
    const store = await Store.open({ redisUrl: fleet.redis.url, blobs: fleet.blobs, log: createLog("test", "silent") });
    onTestFinished(() => store.close());
    const { id, text } = makeProfile("tag", first, 1, {});
    const late = { tasks: [{ id: "1".repeat(40), profile: id, spec: "" }], puts: [], profiles: { [id]: text } };
    const verdicts = await (await store.namespace("default")).run("submit", { submissions: [late], subscriber: "" });
    expect(verdicts).toEqual([{ outdated: true }]);

    expect(await deployAs("first")).toBe(first);
    expect(await remote("tag").run()).toBe("first");
    expect((await getTask(held)).version).toBe(versions.b);
    const [result] = await Promise.all([held.get(), fleet.addWorker(["--resource", "rare=1"])]);
    expect(result).toBe("b");
  });
});

test("dev redeploys on each save, and keeps serving when one is broken", async () => {
  const project = folderWith({
    "package.json": {},
    "main.ts":
      'import { task } from "taskfleet"; import { n } from "./n.js"; import dep from "dep"; task("f", () => n + dep);',
    "n.ts": "export const n = 1;",
    ...installed("dep", { "index.js": "module.exports = 10;" }),
  });
  const dev = new Program([CLI, "dev", "main.ts", "--port", "0", "--cache-dir", join(project, ".cache")], {
    cwd: project,
  });
  onTestFinished(async () => {
    await dev.stop();
  });
  const [, address] = await dev.line(/^ready: gateway on (\S+),/m);
  const api = new GrpcTransport(resolveConnection({ address }));
  onTestFinished(() => api.close());
  const answers = (json) =>
    until(
      `f gives ${json}`,
      async () => (await api.call("TaskService", "Call", { function: "f" })).results[0].json === json,
    );
  await answers("11");

  writeFiles(project, { "n.ts": '\nexport * from "./later/m.js";' });
  await until("the error is shown", () => /n\.ts:2:15: Could not resolve.*is still serving/s.test(dev.stderr));
  await answers("11");
  writeFiles(project, { "later/m.tmp": "export const n = 2;" });
  renameSync(join(project, "later/m.tmp"), join(project, "later/m.ts"));
  await answers("12");

  writeFiles(project, { ...installed("dep", { "index.js": "module.exports = 20;" }), "package-lock.json": {} });
  await answers("22");
});
