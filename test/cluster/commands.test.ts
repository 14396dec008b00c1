// The commands and the SDK as a user meets them: built, in a project of the user's own, one process each.
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readlinkSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { get, ref } from "taskfleet";
import { describe, expect, onTestFinished, test } from "vitest";
import { sharedFleet } from "../harness/fleet.js";
import { CLI, Program, ROOT, taskfleet } from "../harness/processes.js";
import { until } from "../harness/until.js";

const SHOUT = `task("shout", (text) => loud(text));`;
const ESM = `import { task } from "taskfleet"; import loud from "loud"; export const shout = ${SHOUT}`;
const COMMON_JS = `const { task } = require("taskfleet"); const loud = require("loud"); exports.shout = ${SHOUT}`;

/** A folder with these files, and with taskfleet and one package of its own installed. */
function project(files: Record<string, string> = {}): string {
  const folder = mkdtempSync(join(tmpdir(), "taskfleet project-"));
  onTestFinished(async () => {
    await until("nothing is left running", () => processesIn(folder).length === 0);
    rmSync(folder, { recursive: true, force: true });
  });
  const installed = {
    "package.json": "{}",
    "node_modules/loud/package.json": '{"name":"loud","version":"1.0.0"}',
    "node_modules/loud/index.js": "module.exports = (text) => text.toUpperCase();",
  };
  for (const [name, text] of Object.entries({ ...installed, ...files })) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  symlinkSync(ROOT, join(folder, "node_modules/taskfleet"));
  return folder;
}

/** The processes that work in this folder or below it, as Redis and executors do. */
function processesIn(folder: string): string[] {
  return readdirSync("/proc").filter((pid) => {
    try {
      return readlinkSync(`/proc/${pid}/cwd`).startsWith(folder);
    } catch {
      return false;
    }
  });
}

async function dev(cwd: string, ...args: string[]) {
  const program = new Program([CLI, "dev", "--port", "0", "--cpus", "1", "--cache-dir", cwd, ...args], { cwd });
  onTestFinished(() => program.stop().then(() => {}));
  const env = { TASKFLEET_ADDRESS: (await program.line(/^ready: gateway on ([^\s,]+)/m))[1]! };
  return { program, env, run: (...words: string[]) => taskfleet(["run", ...words], { env }) };
}

async function listening() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return { server, port: String(server.address().port) };
}

/** A failure as a person should see it: the cause, and no stack of taskfleet's own. */
function expectRefusal({ code, stderr }, cause: RegExp, exitCode = 1) {
  expect(stderr).toMatch(cause);
  expect(stderr).not.toMatch(/^\s+at .*(dist|node_modules|node:)/m);
  expect(code).toBe(exitCode);
}

describe("dev", () => {
  test.each([
    ["tasks.mts", ESM, "SIGINT", 0],
    ["tasks.cjs", COMMON_JS, "SIGKILL", null],
  ] as const)("runs %s with the project's packages, and leaves nothing running", async (entry, text, signal, code) => {
    const folder = project({ [entry]: text });
    const { program, run } = await dev(folder, entry);
    expect(await run("shout", '"hi"')).toEqual({ code: 0, stdout: '"HI"\n', stderr: "" });
    expect(processesIn(folder).length).toBeGreaterThanOrEqual(3);
    expect(await program.stop(signal)).toBe(code);
    await expect.poll(() => processesIn(folder)).toEqual([]);
  });

  test("keeps its deployment, its results and its unfinished tasks over a restart", async () => {
    const folder = project({
      "tasks.mjs": `import { task } from "taskfleet";
        export const dice = task("dice", () => Math.random());
        export const paint = task("paint", { resources: { gpu: 1 } }, () => "painted");`,
      "submit.mjs": `import { paint } from "./tasks.mjs"; console.log(paint.remote().id);`,
      "get.mjs": `import { ref } from "taskfleet"; console.log(await ref(process.argv[2]).get());`,
    });
    const first = await dev(folder, "tasks.mjs");
    const thrown = await first.run("dice", "--key", "once");
    expect(thrown.stdout).toMatch(/^\d/);
    const submitter = new Program(["submit.mjs"], { cwd: folder, env: first.env });
    expect(await submitter.exited).toBe(0);
    await first.program.stop();

    const second = await dev(folder, "--resource", "gpu=1");
    expect(await second.run("dice", "--key", "once")).toEqual(thrown);
    const reader = new Program(["get.mjs", submitter.stdout.trim()], { cwd: folder, env: second.env });
    expect([await reader.exited, reader.stdout]).toEqual([0, "painted\n"]);
  });

  test("names the line of a module that throws on import", async () => {
    const cwd = project({ "tasks.ts": 'const a: number = 1;\nthrow new Error("no database " + a);' });
    expectRefusal(await taskfleet(["dev", "tasks.ts", "--port", "0"], { cwd }), /no database 1[\s\S]*tasks\.ts:2/);
  });

  test.each(["--port", "--http-port"])("names a %s that is in use", async (flag) => {
    const { port } = await listening();
    const result = await taskfleet(["dev", "--port", "0", "--http-port", "0", flag, port], { cwd: project() });
    expectRefusal(result, new RegExp(`${port}.* in use`));
  });
});

describe("on a fleet", () => {
  const fleet = sharedFleet({ entry: "test/fixtures/tasks.ts" });

  async function script(name: string, text: string) {
    const program = new Program([name], { cwd: project({ [name]: text }), env: { TASKFLEET_ADDRESS: fleet.address } });
    return { code: await program.exited, stdout: program.stdout, stderr: program.stderr };
  }

  test("run prints results as JSON, and names what went wrong", async () => {
    const [several, failed, unknown, notJson, rounded] = await Promise.all(
      [
        ["divide", "-7", "2"],
        ["boom", '"out of range"'],
        ["ecko"],
        ["echo", "hello"],
        ["echo", "9007199254740993"],
      ].map((words) => fleet.command(["run", ...words])),
    );
    expect(several).toEqual({ code: 0, stdout: "[-4,-1]\n", stderr: "" });
    expect(failed).toMatchObject({ code: 1, stderr: expect.stringMatching(/out of range[\s\S]*tasks\.ts:\d+/) });
    expectRefusal(unknown, /"ecko".*"echo"/);
    expectRefusal(notJson, /Argument 0 is not JSON/);
    expectRefusal(rounded, /Argument 0: "9007199254740993" has more digits/);
  });

  test("a script ends by itself, and not before all that it submitted is stored", async () => {
    const { code, stdout } = await script(
      "main.cjs",
      `const add = require("taskfleet").remote("add");
       console.log(Array.from({ length: 3000 }, (_, n) => add.remote(n, 1).id).join());`,
    );
    expect(code).toBe(0);
    const values = await get(stdout.trim().split(",").map(ref));
    expect(values).toEqual(Array.from({ length: 3000 }, (_, n) => n + 1));
  });

  test("a refusal that nobody awaits, or an exit before the acknowledgement, is not silent", async () => {
    const start = 'import { remote } from "taskfleet";';
    expectRefusal(await script("main.mjs", `${start} remote("ecko").remote();`), /not submitted.*"ecko"/);
    expectRefusal(await script("main.mjs", `${start} remote("echo").remote(); process.exit();`), /not yet stored/);
  });

  test("deploy refuses a module that throws on import, and the last deployment stays", async () => {
    const folder = project({ "tasks.js": 'throw new TypeError("no database");' });
    expectRefusal(await fleet.command(["deploy", join(folder, "tasks.js")]), /no database[\s\S]*tasks\.js:1/);
    expect((await fleet.command(["run", "add", "1", "2"])).stdout).toBe("3\n");
  });

  test("what is deployed runs after its source and its packages are deleted", async () => {
    const folder = project({ "tasks.mjs": ESM });
    await fleet.deploy(join(folder, "tasks.mjs"));
    rmSync(folder, { recursive: true });
    expect((await fleet.command(["run", "shout", '"gone"'])).stdout).toBe('"GONE"\n');
  });
});

test("with no gateway, a command and a script say where they looked", async () => {
  const { server, port } = await listening();
  server.close();
  const cwd = project({ "tasks.mjs": ESM, "main.mjs": 'import { shout } from "./tasks.mjs"; shout.remote("a");' });
  const options = { cwd, env: { TASKFLEET_ADDRESS: `127.0.0.1:${port}` } };
  const script = new Program(["main.mjs"], options);
  const results = await Promise.all([
    taskfleet(["run", "add"], options),
    taskfleet(["deploy", "tasks.mjs"], options),
    script.exited.then((code) => ({ code, stderr: script.stderr })),
  ]);
  const cause = new RegExp(`gateway.*127.0.0.1:${port}`);
  for (const [at, result] of results.entries()) expectRefusal(result, cause, [3, 3, 1][at]);
});

test.each(["gateway", "worker", "dev"])("with no Redis, %s says where it looked, less the password", async (name) => {
  const { server, port } = await listening();
  server.close();
  const flags = ["--redis", `redis://:hunter2hunter2@127.0.0.1:${port}`, "--blobs", "blobs"];
  const result = await taskfleet([name, ...flags], { cwd: project() });
  expectRefusal(result, new RegExp(`Redis.*127.0.0.1:${port}`), 3);
  expect(result.stderr).not.toContain("hunter2");
});

test("npm start's example counts words as one process would", async () => {
  const folder = project({ "src/a.ts": "Tick tock, tick.", "src/deep/b.ts": "tock TICK naïve", "src/c.txt": "tock" });
  const { env } = await dev(folder, join(ROOT, "examples/map-reduce/tasks.ts"));
  const example = new Program([join(ROOT, "dist/examples/map-reduce/main.js"), "src"], { cwd: folder, env });
  expect(await example.exited).toBe(0);
  expect(example.stdout).toMatch(/in 2 files.*\s+3 {2}tick\s+2 {2}tock\s+1 {2}naïve\n$/);
});
