import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { flush, get, getTask, nodes, pause, placementGroup, resume, schedule, unschedule } from "taskfleet";
import { expect, onTestFinished, test } from "vitest";
import { hold, limited, Resident } from "../fixtures/autoscaling.js";
import { ownFleet, sharedFleet } from "../harness/fleet.js";
import { untilLogged } from "../harness/outcomes.js";
import { CLI, Program } from "../harness/processes.js";
import { until } from "../harness/until.js";

const fleet = sharedFleet({ entry: "test/fixtures/autoscaling.ts", workers: [] });
const demand = async (aheadMs = 0) => (await fleet.api.call("NodeService", "GetDemand", { aheadMs })).shapes ?? [];
const fleetOf = (count) => until(`there are ${count} nodes`, async () => (await nodes()).length === count, 40_000);
const range = (count) => [...Array(count).keys()];

async function autoscale(flags, env = {}) {
  const stores = {
    TASKFLEET_REDIS: fleet.redis.url,
    TASKFLEET_BLOBS: fleet.blobs,
    TASKFLEET_CACHE_DIR: join(fleet.folder, "cache"),
  };
  const program = new Program([CLI, "autoscale", "--cpus", "1", "--idle", "200ms", "--interval", "50ms", ...flags], {
    env: { TASKFLEET_ADDRESS: fleet.address, ...stores, ...env },
  });
  onTestFinished(async () => {
    program.child.kill();
    for (const { id } of await nodes())
      await fleet.api.call("NodeService", "DrainNode", { nodeId: id }).catch(() => {});
    // Its workers share its output, so this waits for them too.
    await program.exited;
    expect(program.stderr).not.toContain('"level":"error"');
  });
  await program.line(/^ready: pool/m);
  return program;
}

test("demand is what more workers could start: not what a limit, a pause, an argument or a far time holds", async () => {
  const ready = hold.remote("");
  const refs = [
    ready,
    hold.remote(ready),
    hold.options({ delay: "1h" }).remote(""),
    ...range(50).map(() => limited.remote()),
  ];
  await flush();
  const counts = async (aheadMs) =>
    (await demand(aheadMs)).map((one) => [one.resources.cpu, one.ready, one.upcoming]).sort(([a], [b]) => a - b);
  expect(await counts(60_000)).toEqual([
    [0.5, 2, 0],
    [1, 1, 0],
  ]);
  await pause(limited);
  await schedule("yearly", { cron: "@yearly" }, hold.options({ resources: { cpu: 2 } }), "/");
  expect(await counts(367 * 86_400_000)).toEqual([
    [1, 1, 1],
    [2, 0, 1],
  ]);
  expect((await fleet.command(["nodes"])).stdout).toContain("waiting: 1 × {cpu 1}");
  await Promise.all(refs.map((ref) => ref.cancel()));
  await Promise.all([resume(limited), unschedule("yearly")]);
  await until("cancelled tasks are no demand", async () => (await demand()).length === 0);
});

test("a burst takes the fleet from 0 to 3 workers and back with no retry", async () => {
  const program = await autoscale(["--max", "3"]);
  expect(await nodes()).toEqual([]);
  const refs = range(12).map(() => hold.remote(fleet.path("burst")));
  await until(
    "three nodes are busy",
    async () => (await nodes()).filter((node) => node.idleMs === undefined).length === 3,
    40_000,
  );
  writeFileSync(fleet.path("burst"), "");
  const results = await get(refs);
  expect(new Set(results.map((result) => result.node)).size).toBe(3);
  expect(results.map((result) => result.attempt)).toEqual(Array(12).fill(0));
  await fleetOf(0);
  expect(program.stderr.match(/a worker is starting/g)).toHaveLength(3);
});

test("with commands, workers come for a group and stay for a bundle or an actor, across a restart", async () => {
  const env = { NODE: process.execPath, CLI, STOPPED: fleet.path("stopped") };
  const flags = [
    "--max",
    "3",
    "--start-command",
    '"$NODE" "$CLI" worker &',
    "--stop-command",
    'echo "$TASKFLEET_WORKER_NAME" >> "$STOPPED"',
  ];
  const first = await autoscale(flags, env);
  const group = await placementGroup([{ cpu: 1 }, { cpu: 1 }], { strategy: "STRICT_SPREAD" });
  expect(await group.wait("40s")).toBe(true);
  const resident = await Resident.create();
  const home = await resident.where.run();
  const both = await nodes();
  expect(both).toHaveLength(2);
  for (const { id } of both) {
    expect((await fleet.api.call("NodeService", "DrainNode", { nodeId: id, ifIdleForMs: 0 })).draining).toBeFalsy();
  }

  first.child.kill("SIGKILL");
  await autoscale(flags, env);
  await group.remove();
  const stopped = () => readFileSync(env.STOPPED, "utf8").trim().split("\n");
  await until("one is stopped", stopped);
  expect(stopped()).toEqual([both.find(({ id }) => id !== home).name]);
  expect(await resident.where.run()).toBe(home);
  await resident.kill();
  await until("both are stopped", () => stopped().length === 2);
});

test("a worker is there before delayed work is due, and goes with the autoscaler", async () => {
  const ref = hold.options({ delay: "1h" }).remote("/");
  await flush();
  const program = await autoscale(["--max", "3", "--ahead", "2h"]);
  await until("it has outstayed --idle", async () => (await nodes())[0].idleMs > 600, 40_000);
  expect((await fleet.command(["nodes"])).stdout).toMatch(/\n\w{8} +auto-\w{8} .* idle .*cpu 1\/1/);
  expect([await program.stop(), await nodes()]).toEqual([0, []]);
  await ref.cancel();
});

test("a failed start and a wrong flag are reported", async () => {
  const [program, bounds, stores] = await Promise.all([
    autoscale(["--min", "1", "--max", "1", "--start-command", "exit 7"]),
    fleet.command(["autoscale", "--min", "2", "--max", "1"]),
    fleet.command(["autoscale", "--max", "1"]),
  ]);
  expect([bounds.stderr, stores.stderr]).toEqual([
    expect.stringContaining("more than --max"),
    expect.stringContaining("need --redis"),
  ]);
  await until("it is logged", () => program.stderr.includes("did not start: it ended with code 7"));
});

test("drain lets a running task finish, and the worker exits", async () => {
  const worker = await fleet.addWorker();
  const ref = hold.remote(fleet.path("drain"));
  await until(
    "it runs",
    async () => (await getTask(ref)).state === "TASK_STATE_RUNNING" && fleet.executors().length > 0,
  );
  const draining = fleet.command(["drain", worker.nodeId, "--wait"]);
  await until("it drains", async () => (await nodes())[0].draining);
  writeFileSync(fleet.path("drain"), "");
  expect(await ref.get()).toEqual({ node: worker.nodeId, attempt: 0 });
  expect([(await draining).stdout, await worker.exited]).toEqual([expect.stringContaining("has left"), 0]);
  await expect(fleet.api.call("NodeService", "DrainNode", { nodeId: worker.nodeId })).rejects.toThrow("No live node");
});

test("workers join the namespace that the autoscaler's token implies", async () => {
  const own = await ownFleet({ workers: [] });
  const token = "t".repeat(32);
  await (await own.tokens()).create("team", "admin", "", token);
  const line = `echo "$TASKFLEET_NAMESPACE" >> ${own.path("started")}`;
  const program = new Program([CLI, "autoscale", "--min", "1", "--max", "1", "--start-command", line], {
    env: { TASKFLEET_ADDRESS: own.address, TASKFLEET_TOKEN: token },
  });
  expect(await untilLogged(own.path("started")).finally(() => program.stop())).toEqual(["team"]);
});
