import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { cancel, flush, getTask, ref } from "taskfleet";
import { expect, test } from "vitest";
import { brood, echo, flaky, grandparent, held, linesOf, logged } from "../fixtures/faults.js";
import { sharedFleet } from "../harness/fleet.js";
import { attemptsOf, failureOf, reasonOf, untilLogged } from "../harness/outcomes.js";
import { FULL_SIZE } from "../harness/size.js";
import { until } from "../harness/until.js";

const KILL_AFTER_MS = FULL_SIZE ? 3000 : 1000;
const fleet = sharedFleet({
  entry: "test/fixtures/faults.ts",
  workers: [["--cpus", "2", "--kill-after", String(KILL_AFTER_MS)]],
});
const file = () => fleet.path(randomUUID());

test("another client can cancel a running task: its signal aborts, and it is never retried", async () => {
  const log = file();
  const { id } = held.options({ retries: 5, backoff: 0 }).remote(log, file());
  await untilLogged(log);
  fleet.connect();
  expect(await ref(id).cancel()).toBe(true);
  expect(await reasonOf(ref(id))).toBe("TASK_CANCELLED");
  expect(await untilLogged(`${log}.aborted`)).toEqual(["TASK_CANCELLED"]);
  await echo.run(0);
  expect(await attemptsOf(ref(id))).toHaveLength(1);
});

test("many tasks are cancelled in one call, which counts those that had not ended", async () => {
  const ended = echo.remote(0);
  await ended.get();
  const later = [1, 2, 3].map((n) => echo.options({ delay: "1h" }).remote(n));
  expect(await cancel([ended, ...later])).toBe(3);
  expect(await Promise.all(later.map(reasonOf))).toEqual(Array(3).fill("TASK_CANCELLED"));
  expect(await cancel([])).toBe(0);
});

test("a cancelled task that has not started never does", async () => {
  const [log, busy, gate] = [file(), file(), file()];
  const blockers = [held.remote(busy, gate), held.remote(busy, gate)];
  await untilLogged(busy, 2);
  const [queued, waiting] = [logged.remote(log, 1), logged.remote(log, 2, blockers[0])];
  expect([await queued.cancel(), await waiting.cancel()]).toEqual([true, true]);
  writeFileSync(gate, "");
  expect(await logged.run(log, 3, blockers)).toBe(3);
  expect(linesOf(log)).toEqual(["3"]);
});

test("cancelling ends the wait for a retry", async () => {
  const task = flaky.options({ retries: 1, backoff: "1h" }).remote(file(), 1);
  await until("it waits for its retry", async () => (await getTask(task)).waiting?.reason === "TIME");
  await task.cancel();
  expect(await reasonOf(task)).toBe("TASK_CANCELLED");
  expect(await fleet.store.exists("tf:{default}:timers")).toBe(0);
});

test("cancelling a finished task changes nothing", async () => {
  const task = echo.remote(1);
  await task.get();
  expect(await task.cancel()).toBe(false);
  expect(await echo.run(task)).toBe(1);
});

test("cancellation reaches dependants however far, and leaves inputs alone", async () => {
  const gate = file();
  const input = held.remote(file(), gate);
  const first = echo.remote(input);
  let last = first;
  for (let link = 0; link < 5000; link++) last = echo.remote(last);
  await flush();
  await first.cancel();
  expect((await failureOf(last)).taskId).toBe((await getTask(first)).id);
  expect((await getTask(last)).state).toBe("TASK_STATE_CANCELLED");
  writeFileSync(gate, "");
  expect(await input.get()).toBe(0);
});

test("cancellation reaches grandchildren", async () => {
  const log = file();
  const root = grandparent.remote(log, file());
  await untilLogged(log);
  await root.cancel();
  expect(await untilLogged(`${log}.aborted`)).toEqual(["TASK_CANCELLED"]);
});

test("cancelling a parent stops 100 children, and one that spins after the grace period", async () => {
  const [log, spinner] = [file(), file()];
  const parent = brood.remote(log, file(), 100, spinner);
  await untilLogged(log, 100);
  const spinnerPid = Number((await untilLogged(spinner))[0]);

  const start = performance.now();
  await parent.cancel();
  await untilLogged(`${log}.aborted`, 100);
  const stoppedMs = performance.now() - start;
  await until("the spinning child is killed", () => !fleet.executors().includes(spinnerPid));
  const killedMs = performance.now() - start;

  for (const id of linesOf(`${log}.ids`)) expect(await reasonOf(ref(id))).toBe("TASK_CANCELLED");
  expect(killedMs).toBeGreaterThanOrEqual(KILL_AFTER_MS - 10);
  if (!FULL_SIZE) return;
  console.log(
    `100 children stopped after ${Math.round(stoppedMs)} ms, the spinning one after ${Math.round(killedMs)} ms`,
  );
  expect(stoppedMs).toBeLessThan(1000);
  expect(killedMs).toBeLessThan(KILL_AFTER_MS + 1000);
});
