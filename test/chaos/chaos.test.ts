import { getTask } from "taskfleet";
import { expect, test } from "vitest";
import { ownFleet } from "../harness/fleet.js";
import { untilEmpty } from "../harness/leaks.js";
import { FULL_SIZE } from "../harness/size.js";
import { seatServers } from "./cluster.js";
import { FAULTS } from "./faults.js";
import { check } from "./history.js";
import { runChaos } from "./run.js";

const seed = process.env.CHAOS_SEED ?? (FULL_SIZE ? String(Date.now()) : "1");
const plan = FULL_SIZE
  ? { seed, tasks: 100_000, faults: 200, gapMs: 1000 }
  : { seed, tasks: 3000, faults: Object.keys(FAULTS).length, gapMs: 400 };

test("under random faults no task is lost, wrong, committed twice or stuck, and nothing leaks", {
  timeout: FULL_SIZE ? 3_600_000 : 400_000,
}, async () => {
  console.log(`CHAOS_SEED=${seed}`);
  const fleet = await ownFleet({ gateways: 0, workers: [] });
  const cluster = await seatServers(fleet);
  await fleet.deploy("test/chaos/workloads/index.ts");

  const { history, faults } = await runChaos(cluster, plan);
  const tally = Object.keys(FAULTS).map((name) => `${faults.filter((fault) => fault === name).length} × ${name}`);
  console.log(`${history.calls.length} tasks, ${faults.length} faults: ${tally.join(", ")}`);
  const violations = check(history).slice(0, 10);
  for (const violation of violations) {
    if (violation.kind === "stuck") violation.detail += `: ${(await getTask(violation.detail)).waiting?.message}`;
  }
  expect(violations).toEqual([]);
  expect(history.calls.length).toBeGreaterThanOrEqual(plan.tasks);

  const seats = [...cluster.gateways, ...cluster.workers];
  expect(seats.filter(({ program }) => !program.isRunning).map(({ program }) => program.stderr)).toEqual([]);
  await fleet.addGateway(["--retention", "100ms"]);
  await untilEmpty(fleet, 90_000);
});
