import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { rmSync, writeFileSync } from "node:fs";
import { buffer } from "node:stream/consumers";
import { expect, test } from "vitest";
import { COMMANDS } from "../../cli/command-list.js";
import { flush, output, pause, placementGroup, sequence, wait } from "../../sdk/index.js";
import { Box, fails, noop, rare, step } from "../fixtures/operations.js";
import { sharedFleet } from "../harness/fleet.js";
import { CLI, Program, taskfleet } from "../harness/processes.js";
import { until } from "../harness/until.js";

const fleet = sharedFleet({ entry: "test/fixtures/operations.ts" });

async function run(...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await fleet.command(args);
  expect(code, stderr).toBe(0);
  return stdout;
}

test("somebody on call finds a failure, reads it, retries it and gets the result", async () => {
  const broken = fleet.path("broken");
  writeFileSync(broken, "");
  const last = noop.remote(step.remote(fleet.path("log"), "load", broken));
  await wait([last]);
  expect(await run("status")).toMatch(/tasks +2 failed[\s\S]*more\):\n.* step +RangeError: load is broken\n$/);
  expect(await run("ls")).toMatch(/noop.* from \w{8}: RangeError: load is broken/);
  expect((await fleet.command(["ls", "--function", "stpe"])).stderr).toContain('Did you mean "step"?');
  const id = (await run("ls", "--state", "FAILED", "--function", "step", "--since", "1h")).match(
    /^(\w{12}) +failed/m,
  )![1]!;
  expect(await run("show", id)).toMatch(
    /attempt 0 .* RangeError[\s\S]*operations\.ts:\d+[\s\S]*> +\d+ .*throw new RangeError/,
  );
  expect(await run("tree", last.id.slice(0, 9))).toMatch(new RegExp(`failed noop.*\n└ takes ${id} failed step`));
  expect(await fleet.command(["get", id])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("load is broken"),
  });
  rmSync(broken);
  expect(await run("retry", id)).toBe("retried 1\n");
  expect(await run("get", last.id)).toBe("1\n");
  expect(await fleet.command(["retry", id])).toMatchObject({ code: 1, stdout: "retried 0, skipped 1\n" });
});

test("exit codes tell apart a wait that ran out, a bad command line and a gateway that is away", async () => {
  const later = rare.options({ delay: "1h" }).remote(1);
  await flush();
  const prefix = later.id.slice(0, 8);
  const codes = await Promise.all([
    fleet.command(["get", prefix, "--timeout", "10ms"]),
    fleet.command(["cancel"]),
    fleet.command(["cancel", "--function", ""]),
    fleet.command(["ls", "--state", "sleepy"]),
    taskfleet(["status", "--address", new URL(fleet.gateways[0]!.httpUrl).host]),
  ]);
  expect(codes.map(({ code }) => code)).toEqual([4, 2, 2, 2, 3]);
  expect(await run("why", prefix)).toContain("It will start in");
  expect(JSON.parse(await run("cancel", "--function", "rare", "--json"))).toEqual({ cancelled: 1 });
});

test("neither a variable left in the shell nor an empty flag chooses what a command acts on", async () => {
  const refused = await Promise.all([
    fleet.command(["cancel"], { TASKFLEET_ALL: "1", TASKFLEET_STATE: "waiting" }),
    fleet.command(["pause", "noop", "--limit-key", ""]),
    fleet.command(["run", "noop", "1", "--key", ""]),
  ]);
  expect(refused.map(({ code }) => code)).toEqual([2, 2, 2]);
  for (const json of ["1", "2"]) {
    expect((await fleet.command(["run", "noop", json], { TASKFLEET_KEY: "left" })).stdout).toBe(`${json}\n`);
  }
});

test("put and get carry JSON and bytes, and run takes what was put", async () => {
  const [json, binary, bytes] = [fleet.path("value.json"), fleet.path("value.bin"), randomBytes(200_000)];
  writeFileSync(json, '\uFEFF{"a": 1}\r\n');
  writeFileSync(binary, bytes);
  expect(await run("run", "noop", `@${(await run("put", "--from", json)).trim()}`)).toBe('{"a":1}\n');
  const id = (await run("put", "--raw", "--from", binary)).trim();
  const reader = spawn(process.execPath, [CLI, "get", id, "--raw", "--address", fleet.address]);
  expect((await buffer(reader.stdout)).equals(bytes)).toBe(true);
});

test("users' text cannot steer the terminal", async () => {
  const failed = fails.remote("\x1b[2J\x9b31m gone");
  await wait([failed]);
  const steps = fleet.path("steps.json");
  writeFileSync(steps, '{"calls":[{"function":"noop","args":["\\u009b31m gone",{"output":"text"}]}]}');
  const commands = [
    ["sequence", steps],
    ["status"],
    ["ls"],
    ["ls", "--json"],
    ["show", failed.id],
    ["why", failed.id, "--json"],
    ["run", "noop", '"\\u009b31m gone"'],
  ];
  for (const text of await Promise.all(commands.map((args) => run(...args)))) {
    expect(text).toContain("31m gone");
    expect(text).not.toMatch(/[^\P{Cc}\n]/u);
  }
});

test("the listings show what there is", async () => {
  const box = await Box.options({ name: "mine" }).create();
  const group = await placementGroup([{ cpu: 0.5 }], { name: "half" });
  const steps = sequence();
  steps.call(noop, 1, output(steps.variable("one")));
  await steps.run();
  await pause("rare");
  await box.peek.run();
  const texts = await Promise.all(["actors", "groups", "sequences", "limits", "doctor"].map((name) => run(name)));
  const patterns = [/box +mine +alive/, /half +created/, /^\w{40} +done/m, /rare +pause/, /redis-settings +ok/];
  for (const [at, pattern] of patterns.entries()) expect(texts[at]).toMatch(pattern);
  expect(texts[4]).not.toMatch(/warning|problem/);
  await Promise.all([group.remove(), run("cancel", texts[0]!.match(/^\w{12}\b/m)![0])]);
});

test("doctor says when Redis could lose tasks", async () => {
  await fleet.store.config("SET", "maxmemory-policy", "allkeys-lru");
  const reply = await fleet.command(["doctor"]);
  await fleet.store.config("SET", "maxmemory-policy", "noeviction");
  expect(reply).toMatchObject({ code: 1, stdout: expect.stringMatching(/redis-settings +problem +Redis may evict/) });
});

test("top keeps reporting", async () => {
  const top = new Program([CLI, "top", "--json", "--interval", "100ms", "--address", fleet.address]);
  await until("it has printed twice", () => top.stdout.split("\n").length > 2).finally(() => top.stop());
  expect(JSON.parse(top.stdout.split("\n")[1]!).nodes).toHaveLength(1);
});

test("each command is listed under its own name, and the help has them all", async () => {
  const { stdout } = await taskfleet(["--help"]);
  for (const [, name] of COMMANDS) expect(stdout).toMatch(new RegExp(`^  ${name}\\b`, "m"));
});
