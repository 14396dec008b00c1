// The time from a call to its result on a worker that has no executor, and the memory of an idle executor.
//   node dist/bench/cold-start.js
import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { remote } from "taskfleet";
import { startFleet } from "taskfleet/testing";

const ROUNDS = 21;
const IDLE_MS = 150;

const entry = new URL("systems/taskfleet/tasks.js", import.meta.url);
const fleet = await startFleet(entry, { flags: ["--executor-idle", `${IDLE_MS}ms`] });
const executorPid = remote<() => number>("pid");

const [timesMs, sizesMiB, pids] = [[] as number[], [] as number[], new Set<number>()];
for (let round = 0; round < ROUNDS; round++) {
  const startedAt = performance.now();
  const pid = await executorPid.run();
  timesMs.push(performance.now() - startedAt);
  sizesMiB.push(Number(execFileSync("ps", ["-o", "rss=", "-p", String(pid)], { encoding: "utf8" })) / 1024);
  pids.add(pid);
  await sleep(3 * IDLE_MS);
}
await fleet.stop();
if (pids.size < ROUNDS) throw new Error("An executor served two rounds, so not every start was cold.");

// The first round also opens the client's connection, and has the worker fetch the code.
const [first = 0, ...later] = timesMs.map(Math.round);
later.sort((a, b) => a - b);
console.table({
  "first call of a new client and worker (ms)": first,
  "first result, median (ms)": later[later.length / 2],
  "first result, slowest (ms)": later.at(-1),
  "idle executor, largest (MiB resident)": Math.round(Math.max(...sizesMiB)),
});
