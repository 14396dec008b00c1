import { chmodSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { get, getTask, remote } from "taskfleet";
import { beforeAll, expect, test } from "vitest";
import { sharedFleet } from "../harness/fleet.js";
import { taskfleet } from "../harness/processes.js";
import { installed, scratchFolders, startRegistry } from "../harness/projects.js";
import { until } from "../harness/until.js";

const words = {
  "index.js": 'exports.text = require("fs").readFileSync(__dirname + "/words.txt", "utf8");',
  "words.txt": "own",
};
const published = (name, version, files, scripts = {}) => ({ "package.json": { name, version, scripts }, ...files });
const registry = await startRegistry([
  published(
    "words",
    "1.2.3",
    {
      ...words,
      "note.cjs": 'require("fs").appendFileSync(process.env.INSTALL_LOG, JSON.stringify(process.env) + "\\n");',
    },
    { install: "node note.cjs" },
  ),
  published("eager", "1.0.0", { "index.js": "exports.Base = class { size = 5 };" }),
  published("lazy", "1.0.0", { "index.js": "exports.version = 1;" }),
  published("lazy", "2.0.0", { "index.js": "exports.version = 2;" }),
  published("fails", "1.0.0", {}, { install: "echo no compiler here >&2; exit 3" }),
]);

const folderWith = scratchFolders();
const project = folderWith({
  "package.json": {},
  "src/main.ts": `
    import { execFileSync } from "node:child_process";
    import { existsSync, readFileSync, writeFileSync } from "node:fs";
    import { setTimeout as sleep } from "node:timers/promises";
    import { actor, task } from "taskfleet";
    import { text } from "words";
    import { Base } from "eager";
    const atImport = [readFileSync(new URL("../common.txt", import.meta.url), "utf8"), process.env.TOKEN.length];
    class Derived extends Base {}
    const variables = task("variables", () => ({ A: process.env.A, B: process.env.B, C: process.env.C, pid: process.pid }));
    task("parent", { runtimeEnv: { env: { A: "a", B: "b", KEY: "secret-of-function" } } }, (runtimeEnv) => variables.options({ runtimeEnv }).run());
    task("imports", { runtimeEnv: { packages: { eager: "1.0.0" } } }, () => [text, new Derived().size, ...atImport]);
    const lazy = task("lazy", { runtimeEnv: { packages: { lazy: "^1" } } }, async () => (await import("lazy")).version);
    const Resident = actor("resident", { runtimeEnv: { env: { B: "class" } } }, class {
      async both() { return [process.env.B, await variables.run()]; }
    });
    task("creator", { runtimeEnv: { env: { A: "creator" } } }, async () => (await Resident.create()).both.run());
    task("read", (path) => existsSync(path) && readFileSync(path, "utf8"));
    task("tool", { runtimeEnv: { files: ["common.txt", "./tools/"] } }, () => execFileSync("tools/hello", { encoding: "utf8" }));
    task("devices", { resources: { cpu: 0.1 } }, async (path) => {
      if (path) writeFileSync(path, process.env.CUDA_VISIBLE_DEVICES);
      while (path && existsSync(path)) await sleep(10);
      return process.env.CUDA_VISIBLE_DEVICES;
    });`,
  "common.txt": "common",
  "tools/hello": "#!/bin/sh\necho hello",
  ...installed("words", words),
});
chmodSync(join(project, "tools/hello"), 0o755);

const installLog = join(project, "installs");
const fleet = sharedFleet({
  workers: [["--cpus", "2", "--resource", "gpu=2", "--pass-env", "TASKFLEET_PASSED", "--log-level", "debug"]],
  env: {
    ...registry.env,
    INSTALL_LOG: installLog,
    CUDA_VISIBLE_DEVICES: "4,GPU-b,7",
    TASKFLEET_PASSED: "secret-of-fleet",
  },
});
const deploy = (...flags) =>
  taskfleet(["deploy", "src/main.ts", "--file", "common.txt", "--env", "TOKEN", ...flags], {
    cwd: project,
    env: { TASKFLEET_ADDRESS: fleet.address, TOKEN: "secret-of-deployment" },
  });
const installs = () => readFileSync(installLog, "utf8").trim().split("\n");
const within = (name, runtimeEnv) => remote(name).options({ runtimeEnv });

beforeAll(async () => {
  const { stdout, stderr } = await deploy("--env", "C=deployed");
  expect(stdout + stderr).toContain("workers will install eager@1.0.0, words@1.2.3\n");
});

test("packages are installed once, without the fleet's secrets, whatever the variables or the version", async () => {
  const expected = ["own", 5, "common", "secret-of-deployment".length];
  const calls = [1, 2, 3].map((n) => within("imports", { env: { N: `${n % 2}` } }).remote());
  expect(await get(calls)).toEqual([expected, expected, expected]);
  expect((await deploy("--env", "C=deployed", "--env", "D=d")).code).toBe(0);
  expect(await remote("imports").run()).toEqual(expected);
  expect(installs()).toHaveLength(1);
  expect(installs()[0]).not.toMatch(/secret-of|TASKFLEET_/);
});

test("a child inherits its parent's variables, over the deployment's and under its own", async () => {
  expect(await remote("parent").run({})).toMatchObject({ A: "a", B: "b", C: "deployed" });
  expect(await remote("parent").run({ env: { B: "new", C: "c" } })).toMatchObject({ A: "a", B: "new", C: "c" });
  expect(await within("parent", { env: { A: "call" } }).run({})).toMatchObject({ A: "call", B: "b" });
});

test("an actor inherits its creator's environment, and passes its own on", async () => {
  expect(await remote("creator").run()).toMatchObject(["class", { A: "creator", B: "class", C: "deployed" }]);
});

test("each environment has its own executors and its own cached results", async () => {
  const run = (A, cache = 0) => within("variables", { env: { A } }).options({ cache }).run();
  const [first, other, again] = [await run("1", 60_000), await run("2", 60_000), await run("1")];
  expect([first.A, other.A, again.pid]).toEqual(["1", "2", first.pid]);
  expect(other.pid).not.toBe(first.pid);
});

test("a function's packages need not be installed locally, and a call's replace them", async () => {
  const calls = [remote("lazy").remote(), within("lazy", { packages: { lazy: "2.0.0" } }).remote()];
  expect(await get(calls)).toEqual([1, 2]);
});

test("files come from the project or as text, and replace those inherited", async () => {
  expect(await remote("tool").run()).toBe("hello\n");
  expect([await remote("read").run("common.txt"), await remote("read").run("tools/hello")]).toEqual(["common", false]);
  const texts = within("read", { files: { "common.txt": "other", "a b/c.txt": "é" } });
  expect([await texts.run("common.txt"), await texts.run("a b/c.txt")]).toEqual(["other", "é"]);
  await expect(within("read", { files: ["src"] }).run("")).rejects.toThrow('The deployment has no file "src"');
});

test("a failed build fails its tasks with its output, runs once for them all, and harms no other", async () => {
  const broken = within("variables", { packages: { fails: "1.0.0" } });
  const failure = {
    reason: "ENVIRONMENT_FAILED",
    message: expect.stringMatching(/fails@1\.0\.0.*code 3.*no compiler here/s),
  };
  await Promise.all([1, 2, 3, 4].map(() => expect(broken.run()).rejects.toMatchObject(failure)));
  expect(registry.requests.filter((url) => url === "/fails")).toHaveLength(1);
  expect(await remote("read").run("common.txt")).toBe("common");
});

test("the gateway checks an environment that no SDK has", async () => {
  const submit = (runtimeEnv) =>
    fleet.api.call("TaskService", "Submit", { tasks: [{ function: "read", options: { runtimeEnv } }] });
  await expect(submit({ packages: { "--global": "1" } })).rejects.toThrow("not the name of an npm package");
  await expect(submit({ files: { "../x": "" } })).rejects.toThrow("must be relative");
});

test("values are in no reply, listing or log", async () => {
  const ref = within("parent", { env: { CALL: "secret-of-call" }, files: { "common.txt": "secret-of-file" } }).remote(
    {},
  );
  await ref.get();
  const [described, { deployment }] = [
    await getTask(ref),
    await fleet.api.call("DeploymentService", "GetDeployment", {}),
  ];
  expect(described.spec.options.runtimeEnv.env).toMatchObject({ CALL: "(hidden)", KEY: "(hidden)" });
  expect(deployment.runtimeEnv.env.TOKEN).toBe("(hidden)");
  const logs = [...fleet.workers, ...fleet.gateways].map((server) => server.stdout + server.stderr);
  expect(JSON.stringify([described, deployment, logs])).not.toContain("secret-of");
});

test("a task sees its own GPUs: fractions share one, and wait if no single one has room", async () => {
  const holding = (gpu) => remote("devices").options({ resources: { gpu } });
  const start = (name, gpu) => holding(gpu).remote(fleet.path(name));
  const seenBy = (name) => until(`${name} runs`, () => readFileSync(fleet.path(name), "utf8"));
  expect([await remote("devices").run(), await holding(2).run()]).toEqual(["", "4,GPU-b"]);

  const refs = [];
  for (const [name, gpu, device] of [
    ["a", 0.3, "4"],
    ["b", 0.3, "4"],
    ["c", 0.6, "GPU-b"],
  ]) {
    refs.push(start(name, gpu));
    expect(await seenBy(name)).toBe(device);
  }
  refs.push(start("d", 0.6));
  await until("it is queued", async () => (await getTask(refs[3])).waiting.reason === "QUEUE");
  rmSync(fleet.path("c"));
  expect(await seenBy("d")).toBe("GPU-b");
  for (const name of "abd") rmSync(fleet.path(name));
  await get(refs);
});
