import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { byRef, get, getTask, nodes } from "taskfleet";
import { expect } from "vitest";
import { LEASE_MS } from "../../services/store/lua-source.js";
import { echo, held, linesOf, spinning, zombie } from "../fixtures/faults.js";
import { attemptsOf, failureOf, untilLogged } from "../harness/outcomes.js";
import { scenario } from "../harness/scenario.js";
import { FULL_SIZE } from "../harness/size.js";
import { until } from "../harness/until.js";

const entry = "test/fixtures/faults.ts";
const small = { resources: { cpu: 0.1 } };

scenario("a dead node's work runs again when its lease ends, unless it may run only once", { entry }, async (fleet) => {
  const [log, onceLog, gate] = [fleet.path("log"), fleet.path("once"), fleet.path("gate")];
  const task = spinning.remote(log, gate);
  const once = held.options({ crashRetries: 0 }).remote(onceLog, gate);
  await Promise.all([untilLogged(log), untilLogged(onceLog)]);
  const [victim, survivor] = [fleet.workers[0]!, await fleet.addWorker()];
  const executors = fleet.executors(victim);
  expect(executors).toHaveLength(2);

  const killedAt = Date.now();
  victim.child.kill("SIGKILL");
  await until(
    "its executors are gone, the spinning one too",
    () => !fleet.executors().some((pid) => executors.includes(pid)),
  );
  await untilLogged(log, 2);
  const againMs = Date.now() - killedAt;
  writeFileSync(gate, "");

  expect(await task.get()).toBe(1);
  expect((await attemptsOf(task)).map((attempt) => attempt.nodeId)).toEqual([victim.nodeId, survivor.nodeId]);
  expect(await failureOf(once)).toMatchObject({ reason: "TASK_CRASHED", message: expect.stringMatching(/which died/) });
  expect(linesOf(onceLog)).toHaveLength(1);
  expect((await nodes()).map((node) => node.id)).toEqual([survivor.nodeId]);
  if (!FULL_SIZE) return;
  console.log(`A dead node's task ran again after ${againMs} ms`);
  expect(againMs).toBeLessThan(10_000);
});

scenario("a task that spins for longer than a lease keeps it", { entry }, async (fleet) => {
  const [log, gate] = [fleet.path("log"), fleet.path("gate")];
  const task = spinning.remote(log, gate);
  await untilLogged(log);
  await sleep(LEASE_MS + 2000);
  writeFileSync(gate, "");
  expect(await task.get()).toBe(0);
  expect((await nodes()).map((node) => node.id)).toEqual([fleet.workers[0]!.nodeId]);
});

scenario(
  "a stale attempt's result, children, puts, frees and cancellations are refused",
  { entry, workers: [] },
  async (fleet) => {
    const uplink = await fleet.proxy();
    const cutOff = await fleet.addWorker(["--redis", uplink.redisUrl, "--cpus", "1", "--kill-after", "1m"]);
    const [log, gate] = [fleet.path("log"), fleet.path("gate")];
    const bystander = echo.options({ resources: { absent: 1 } }).remote("untouched");
    const writes = ["result", "child", "put", "free", "cancel"];
    const tasks = writes.map((write) => zombie.options(small).remote(log, gate, write, byRef(bystander)));
    await untilLogged(log, writes.length);

    // The node cannot learn that it is dead, so its attempts write in good faith, and only the store can refuse them.
    uplink.partition();
    await fleet.addWorker();
    expect(await get(tasks)).toEqual(writes.map(() => "fresh"));
    writeFileSync(gate, "");
    await untilLogged(`${log}.tried`, writes.length);
    const rows = await fleet.store.hlen("tf:{default}:rows");
    uplink.heal();

    expect(await untilLogged(`${log}.outcome`, 4)).toEqual(Array(4).fill("STALE_ATTEMPT"));
    await until("it has joined again", async () => (await nodes()).length === 2);
    expect((await nodes()).map((node) => node.id)).not.toContain(cutOff.nodeId);
    expect(await get(tasks)).toEqual(writes.map(() => "fresh"));
    expect(await fleet.store.hlen("tf:{default}:rows")).toBe(rows);
    await fleet.addWorker(["--resource", "absent=1"]);
    expect(await bystander.get()).toBe("untouched");
  },
);

scenario("a frozen worker's attempts are aborted when it wakes, and it works again", { entry }, async (fleet) => {
  const [log, gate] = [fleet.path("log"), fleet.path("gate")];
  const task = held.remote(log, gate);
  await untilLogged(log);
  const { child } = fleet.workers[0]!;
  child.kill("SIGSTOP");
  await until("its lease has ended", async () => (await nodes()).length === 0, 60_000);
  child.kill("SIGCONT");
  expect(await untilLogged(`${log}.aborted`)).toEqual(["STALE_ATTEMPT"]);
  writeFileSync(gate, "");
  expect(await task.get()).toBe(1);
});

scenario("SIGTERM lets a worker's running tasks finish, and it takes no more", { entry }, async (fleet) => {
  const [log, gate] = [fleet.path("log"), fleet.path("gate")];
  const running = held.options({ crashRetries: 0 }).remote(log, gate);
  await untilLogged(log);
  const exited = fleet.workers[0]!.stop();
  await until("it is draining", async () => (await nodes())[0]?.draining);
  const later = echo.remote(1);
  await getTask(later);
  writeFileSync(gate, "");
  expect([await running.get(), await exited]).toEqual([0, 0]);
  expect(await nodes()).toEqual([]);
  expect(await attemptsOf(later)).toEqual([]);
});

scenario(
  "a task that outlasts the grace period runs elsewhere, and uses up no retry",
  { entry, workers: [] },
  async (fleet) => {
    const [log, gate] = [fleet.path("log"), fleet.path("gate")];
    const task = held.options({ crashRetries: 1 }).remote(log, gate);
    for (const drains of [1, 2]) {
      const worker = await fleet.addWorker(["--grace", "2s"]);
      await untilLogged(log, drains);
      expect(await worker.stop()).toBe(0);
    }
    writeFileSync(gate, "");
    await fleet.addWorker();
    expect(await task.get()).toBe(2);
  },
);
