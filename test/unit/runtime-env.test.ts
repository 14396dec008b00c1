import { symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { task } from "taskfleet";
import { describe, expect, test } from "vitest";
import { readArchive } from "../../cli/deployment/archive.js";
import { GpuDevices } from "../../core/scheduling/gpu-devices.js";
import { UNIT } from "../../core/scheduling/resources.js";
import { makeProfile } from "../../core/tasks/profile.js";
import { mergeRuntimeEnvs } from "../../core/tasks/runtime-env.js";
import { executorEnvironment } from "../../workers/supervisor/environments/variables.js";
import { scratchFolders } from "../harness/projects.js";

const folderWith = scratchFolders();
const using = (runtimeEnv) => () => task("f", () => {}).options({ runtimeEnv });

test("variables merge name by name, and packages and files replace", () => {
  const parent = { env: { A: "a", B: "b" }, packages: { x: "1" }, paths: ["data"] };
  const child = { env: { B: "new", C: "c" }, packages: { y: "2" }, files: { "a.txt": "" } };
  expect(mergeRuntimeEnvs(parent, child)).toEqual({ ...child, env: { A: "a", B: "new", C: "c" } });
  expect(mergeRuntimeEnvs(parent, { env: {} })).toEqual(parent);
});

test("equal environments share executors, and others do not", () => {
  const poolOf = (env) => makeProfile("f", "v", 1, { runtimeEnv: mergeRuntimeEnvs({ env }) }).profile.pool;
  expect(poolOf({ A: "1", B: "2" })).toBe(poolOf({ B: "2", A: "1" }));
  expect(poolOf({ A: "1" })).not.toBe(poolOf({ A: "2" }));
  expect(poolOf({})).toBe("v");
});

test.each(["1.2.3", "^1.0.0-beta.1+b", ">=1 <2 || 3.x", "latest", "npm:@a/b@1.0.0"])(
  "version %s is accepted",
  (one) => {
    expect(using({ packages: { "@scope/name": one } })).not.toThrow();
  },
);

test.each([
  ...["--global", "../up", "a b", "a;b", "a/b", ""].map((name) => [{ packages: { [name]: "1" } }, "not the name of"]),
  ...["--force", "file:..", "..", "~/x", "user/repo", "git+ssh:x", "x.tgz", "$(x)", "", "npm:-a@1", "npm:a@./b", 1].map(
    (version) => [{ packages: { a: version } }, "The version of the package a"],
  ),
  ...["../x", "/x", "a/../../x", "a\\b", "", "a\0"].map((path) => [{ files: { [path]: "" } }, "must be relative"]),
  [{ files: ["../x"] }, "must be relative"],
  [{ files: ["node_modules/x"] }, "reserved"],
  [{ files: { "module.mjs": "" } }, "reserved"],
  [{ files: { a: Buffer.alloc(1) } }, "must be text"],
  [{ env: { A: undefined } }, "The value of the variable A"],
  [{ env: { A: "x".repeat(70_000) } }, "over the limit"],
  [{ packages: ["sharp"] }, "runtimeEnv.packages must be an object"],
  [{ package: {} }, 'Did you mean "packages"?'],
])("refusal %#", (runtimeEnv, text) => {
  expect(using(runtimeEnv)).toThrow(text);
});

test("a refusal never quotes a variable's value", () => {
  expect(using({ env: { "KEY=hunter2": "" } })).toThrow(/^(?!.*hunter2).*KEY/);
  expect(using({ env: { KEY: "hunter2\0" } })).toThrow(/^(?!.*hunter2).*KEY/);
});

test("shipped files come from the project only", () => {
  const project = folderWith({ "data/b.txt": "bb", "data/a.txt": "a", "data/.git/x": "", "loop/x": "" });
  const { files, data } = readArchive(project, ["data", "data/a.txt"]);
  expect([files.map((file) => file.path), data.toString()]).toEqual([["data/a.txt", "data/b.txt"], "abb"]);
  symlinkSync(folderWith({ other: "" }), join(project, "out"));
  symlinkSync(join(project, "loop"), join(project, "loop/again"));
  expect(() => readArchive(project, ["out"])).toThrow("leads out of the project");
  expect(() => readArchive(project, ["loop"])).toThrow("a folder that it is in");
  expect(() => readArchive(project, ["absent"])).toThrow("no such file");
});

describe("GPU devices", () => {
  test("no device is over-held, as long as requests keep within what is not stranded", () => {
    const step = fc.oneof(fc.constantFrom(1000, 2500, 4000, 6000, UNIT, 2 * UNIT), fc.integer({ min: -8, max: -1 }));
    const property = fc.property(fc.integer({ min: 1, max: 4 }), fc.array(step, { minLength: 30 }), (count, steps) => {
      const gpus = new GpuDevices(count * UNIT, undefined);
      const shares = [];
      const held = (device) => shares.reduce((sum, one) => sum + (one.devices.includes(device) ? one.units : 0), 0);
      for (const amount of steps) {
        const free = count * UNIT - shares.reduce((sum, one) => sum + one.units * one.devices.length, 0);
        if (amount < 0) for (const share of shares.splice(-amount - 1, 1)) gpus.giveBack(share);
        else if (amount <= free - gpus.stranded) {
          shares.push(gpus.take(amount));
          expect(shares.at(-1).units * shares.at(-1).devices.length).toBe(amount);
        }
        for (let device = 0; device < count; device++) expect(held(device)).toBeLessThanOrEqual(UNIT);
      }
    });
    fc.assert(property, { seed: 4 });
  });

  test("a worker cannot offer more than it sees", () => {
    expect(() => new GpuDevices(2 * UNIT, "3")).toThrow("names 1");
    expect(() => new GpuDevices(UNIT, "-1")).toThrow("names 0");
  });
});

test.each(["s3://bucket", "S3://bucket"])("with blobs in %s, tasks do not get the worker's keys", (blobs) => {
  const env = { AWS_SECRET_ACCESS_KEY: "a-long-secret", COPY: "a-long-secret", PATH: "/bin" };
  expect(executorEnvironment(env, { redisUrl: "unix:///redis.sock", blobs }, [])).toEqual({ PATH: "/bin" });
});
