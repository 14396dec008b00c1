import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { getTask, put, remote, schedule, schedules, unschedule } from "taskfleet";
import { expect, test } from "vitest";
import { hashId } from "../../core/ids.js";
import { tick } from "../fixtures/outputs.js";
import { sharedFleet } from "../harness/fleet.js";
import { until } from "../harness/until.js";

const fleet = sharedFleet({ entry: "test/fixtures/outputs.ts", gateways: 3 });
const cron = "* * * * * *";
const light = tick.options({ resources: { cpu: 0.01 } });
const ticksOf = (name) =>
  existsSync(fleet.path(name)) ? readFileSync(fleet.path(name), "utf8").trim().split("\n").map(Number) : [];
const named = async (name) => (await schedules()).find((one) => one.name === name);

test("bad input is refused at once", async () => {
  await expect(schedule("bad", { cron: "every day" }, tick, "")).rejects.toThrow('"every day" is invalid');
  await expect(schedule("bad", { cron, timeZone: "Paris" }, tick, "")).rejects.toThrow("not a time zone");
  await expect(schedule("bad", { cron, overlap: "never" }, tick, "")).rejects.toThrow("overlap must be one of");
  await expect(schedule("bad", { cron }, remote("tock"))).rejects.toThrow('Did you mean "tick"?');
  await expect(schedule("bad", { cron }, tick, await put(""))).rejects.toThrow("objects expire");
  expect(await schedules()).toEqual([]);
});

test("the command sets, lists and deletes a schedule", async () => {
  const set = await fleet.command([
    "schedules",
    "set",
    "nightly",
    "0 2 * * *",
    "tick",
    '"log"',
    "--time-zone",
    "Asia/Tokyo",
  ]);
  expect(set.stdout).toMatch(/^nightly next fires at .*T17:00:00Z/);
  expect((await fleet.command(["schedules"])).stdout).toMatch(/nightly +tick +0 2 \* \* \* \(Asia\/Tokyo\)/);
  expect(await unschedule("nightly")).toBe(true);
  expect(await unschedule("nightly")).toBe(false);
});

test("a tick that meets a running one is skipped, queued, allowed or replaces it", async () => {
  const policies = ["skip", "queue", "allow", "replace"];
  const gate = fleet.path("overlap-gate");
  for (const overlap of policies) await schedule(overlap, { cron, overlap }, light, fleet.path(overlap), gate);
  const first = await until("it has fired", async () => (await named("replace")).lastTaskId);
  await until("the others have fired again", () => ticksOf("allow").length >= 3 && ticksOf("replace").length >= 2);
  expect([ticksOf("skip").length, ticksOf("queue").length]).toEqual([1, 1]);
  expect((await named("skip")).skipped).toBeGreaterThan(0);
  expect(await getTask(first)).toMatchObject({ state: "TASK_STATE_CANCELLED", parentId: hashId("schedule:replace") });
  writeFileSync(gate, "");
  await until("the queued tick fires", () => ticksOf("queue").length >= 2);
  for (const name of policies) await unschedule(name);
});

test("three gateways, killed in turn, fire each tick once", async () => {
  const first = await schedule("steady", { cron, catchUp: "all", overlap: "allow" }, light, fleet.path("steady"));
  for (const gateway of fleet.gateways.slice()) {
    const before = ticksOf("steady").length;
    await until("another tick has fired", () => ticksOf("steady").length > before);
    await gateway.stop("SIGKILL");
  }
  const lastSeen = Math.max(...ticksOf("steady"));
  await until("two ticks have been missed", () => Date.now() > lastSeen + 2000);
  await fleet.addGateway();
  fleet.connect();
  await until("it has caught up", () => ticksOf("steady").includes(lastSeen + 3000));
  await unschedule("steady");
  await expect
    .poll(() => {
      const ticks = ticksOf("steady").sort((a, b) => a - b);
      return ticks.filter((time, position) => time !== first.getTime() + position * 1000);
    })
    .toEqual([]);
});
