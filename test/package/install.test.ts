// The package as a user gets it: installed in a folder outside the checkout.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { installInto, type Origin, run } from "../harness/package.js";
import { Program, ROOT } from "../harness/processes.js";
import { scratchFolders, writeFiles } from "../harness/projects.js";
import { FULL_SIZE } from "../harness/size.js";

const scratch = scratchFolders();

// For a git URL, npm clones the last commit, installs its development dependencies and builds it.
const ORIGINS: Origin[] = FULL_SIZE ? ["tarball", "git URL"] : ["tarball"];

const USERS_TEST = `
import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { test } from "node:test";
import { startFleet } from "taskfleet/testing";
import { square } from "./tasks.js";

test("a fleet runs the tasks, and leaves nothing", async () => {
  const fleet = await startFleet("tasks.js");
  assert.equal(await square.run(7), 49);
  assert.equal(await fleet.command("run", "square", "3"), "9\\n");
  await assert.rejects(fleet.command("run", "sqaure"), /FUNCTION_NOT_DEPLOYED/);
  await fleet.stop();
  await assert.rejects(square.run(1), /closed/);
  await assert.rejects(startFleet("absent.js"), /there is no such file/);
  assert.deepEqual(readdirSync(tmpdir()), []);
  assert.ok(!existsSync(process.env.TASKFLEET_BLOBS));
});
`;

describe.each(ORIGINS)("from a %s", (origin) => {
  let project: string;
  let bin: string;

  beforeAll(async () => {
    project = scratch({});
    bin = join(project, "node_modules/.bin/taskfleet");
    await installInto(project, origin);
    await run(project, ["npx", "--no", "taskfleet", "init"]);
  }, 300_000);

  test("it brings no development tools, examples or benchmarks", () => {
    const unwanted = ["vitest", "typescript", "sharp", "taskfleet/dist/bench", "taskfleet/dist/examples"];
    expect(unwanted.filter((path) => existsSync(join(project, "node_modules", path)))).toEqual([]);
  });

  test("init and dev give a first result, in each kind of module and with types", async () => {
    const dev = new Program([bin, "dev", "tasks.js", "--port", "0"], { cwd: project });
    onTestFinished(() => dev.stop().then(() => {}));
    const [, address, httpUrl] = await dev.line(/^ready: gateway on (\S+), HTTP on (\S+)/m);
    const env = { TASKFLEET_ADDRESS: address };
    expect(readFileSync(join(project, "main.js"), "utf8")).toMatch(/^import /);
    expect(await run(project, ["node", "main.js"], env)).toMatch(/is 55\n$/);
    expect(await (await fetch(httpUrl!)).text()).toContain("<script");
    expect(readFileSync(join(project, ".taskfleet/.gitignore"), "utf8")).toBe("*\n");

    for (const flags of [["--commonjs"], ["--typescript"], ["--typescript", "--commonjs"]]) {
      const folder = join(project, flags.join("").replaceAll("--", "_"));
      await run(project, [bin, "init", folder, ...flags]);
      const typed = flags.includes("--typescript");
      if (typed) {
        const misuse = 'import { square } from "./tasks.js";\n// @ts-expect-error\nsquare.remote("2");\n';
        writeFiles(folder, { "misuse.ts": `${misuse}export { startFleet } from "taskfleet/testing";\n` });
        await run(folder, [`${ROOT}node_modules/.bin/tsc`, "--noEmit", "false", "--skipLibCheck", "false"]);
      }
      await run(folder, [bin, "deploy", typed ? "tasks.ts" : "tasks.js"], env);
      expect(await run(folder, ["node", "main.js"], env)).toMatch(/is 55\n$/);
    }
  });

  test("a project that init writes elsewhere depends on this copy, not on a registry's", async () => {
    const folder = scratch({});
    await run(folder, [bin, "init"]);
    const { dependencies } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    expect(dependencies.taskfleet).toMatch(/^(file:\/.*\.tgz$|git\+file:)/);
  });

  test("init keeps an existing project's style and files", async () => {
    const folder = scratch({ "package.json": { name: "mine" }, "tsconfig.json": "{}" });
    await run(folder, [bin, "init"]);
    writeFiles(folder, { "tasks.ts": "mine" });
    await expect(run(folder, [bin, "init"])).rejects.toThrow("ALREADY_EXISTS");
    const texts = ["package.json", "tsconfig.json", "tasks.ts", "main.ts"].map((name) =>
      readFileSync(join(folder, name), "utf8"),
    );
    expect(texts).toEqual(['{"name":"mine"}', "{}", "mine", expect.stringContaining(".then(")]);
  });

  test("deploy names the user's file when a module throws", async () => {
    writeFiles(project, { "lib/broken.js": '\nthrow new Error("no settings");' });
    const { message } = await run(project, [bin, "deploy", "lib/broken.js", "--address", "127.0.0.1:1"]).catch(
      (e) => e,
    );
    expect(message).toMatch(/no settings\n +at [^/]*lib\/broken\.js:2:/);
    expect(message).not.toContain("taskfleet-build-");
  });

  test("taskfleet/testing gives a test a fleet of its own, whatever the variables say", async () => {
    writeFiles(project, { "tasks.test.js": USERS_TEST });
    const elsewhere = {
      TMPDIR: scratch({}),
      TASKFLEET_ADDRESS: "127.0.0.1:1",
      TASKFLEET_BLOBS: join(project, "real-blobs"),
      TASKFLEET_NAMESPACE: "production",
      TASKFLEET_TOKEN: "not a token",
      TASKFLEET_TLS: "1",
    };
    expect(await run(project, ["node", "--test", "--test-reporter=tap", "tasks.test.js"], elsewhere)).toContain(
      "# pass 1",
    );
  });
});
