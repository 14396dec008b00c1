// How long listings and commands take with a million tasks stored, and what the tasks weigh.
// Needs an otherwise idle and empty fleet, with bench/listing-tasks.ts deployed.
//   node dist/bench/listings.js fill
//   node dist/bench/listings.js
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { randomTaskId } from "../core/ids.js";
import { STATE } from "../core/tasks/states.js";
import type { TaskFilter } from "../proto/gen/index.js";
import { GrpcTransport } from "../sdk/transport/grpc-transport.js";
import { resolveConnection } from "../sdk/transport/options.js";

const [TASKS, BATCH, RUNS] = [1_000_000, 5000, 7];
const CLI = fileURLToPath(new URL("../cli/main.js", import.meta.url));
const api = new GrpcTransport(resolveConnection({}));
const list = (filter: TaskFilter) => api.call("OperationsService", "ListTasks", { filter });
const overview = (windowMs = 0) => api.call("OperationsService", "GetOverview", { windowMs });

/** The oldest tasks are the odd ones, so a search must pass all the others; and one in 1,000 fails. */
async function fill(): Promise<void> {
  const { storeUsedBytes: before = 0 } = await overview();
  const odd = [
    { function: "rare", key: "needle" },
    { function: "rare", options: { delayMs: 86_400_000 } },
  ];
  await api.call("TaskService", "Submit", { tasks: odd });
  const tasks = Array.from({ length: BATCH }, (_, at) => ({
    function: "common",
    args: [{ json: `${at % 1000 === 7}` }],
  }));
  for (let sent = 0; sent < TASKS; sent += BATCH) {
    const { receipts = [] } = await api.call("TaskService", "Submit", { tasks, parentId: randomTaskId() });
    await api.call("ObjectService", "Wait", { objectIds: receipts.at(-1)?.returnIds });
  }
  const { storeUsedBytes: after = 0 } = await overview();
  console.log(`${Math.round((after - before) / TASKS)} bytes of Redis a task`);
}

async function time(what: string, action: () => unknown) {
  const times: number[] = [];
  for (let run = 0; run < RUNS; run++) {
    const start = performance.now();
    await action();
    times.push(Math.round(performance.now() - start));
  }
  times.sort((a, b) => a - b);
  return { what, "median, ms": times[RUNS >> 1], "slowest, ms": times.at(-1) };
}

async function measure(): Promise<void> {
  const { tasks: [{ id = "", parentId, submittedAtMs = 0 } = {}] = [] } = await list({ search: "needle" });
  const { tasks: [newest] = [] } = await list({});
  const filters: Record<string, TaskFilter> = {
    newest: {},
    "one in 1,000 failed": { stateMask: STATE.FAILED },
    "the one that waits": { stateMask: STATE.WAITING },
    "a rare function": { function: "rare" },
    "a key": { search: "needle" },
    "an ID's prefix": { search: id.slice(0, 8) },
    "an old parent": { parentId },
    "an old time": { untilMs: submittedAtMs + 1 },
    "a node that ran nothing": { nodeId: "00000000" },
  };
  const rows = [];
  for (const [what, filter] of Object.entries(filters)) {
    const { tasks = [], nextPageToken } = await list(filter);
    rows.push({ ...(await time(what, () => list(filter))), found: `${tasks.length}${nextPageToken ? "+" : ""}` });
  }
  rows.push(
    await time("ResolveId", () => api.call("OperationsService", "ResolveId", { prefix: id.slice(0, 12) })),
    await time("GetGraph", () => api.call("OperationsService", "GetGraph", { id: newest?.id })),
    await time("GetOverview", () => overview(900_000)),
    await time("GetTimeline", () => api.call("OperationsService", "GetTimeline", { windowMs: 3_600_000 })),
    await time("node -e 0", () => execFileSync(process.execPath, ["-e", "0"])),
  );
  for (const args of [["--version"], ["ls"], ["status"], ["show", id], ["nodes"], ["logs", id], ["run", "rare"]]) {
    rows.push(
      await time(`taskfleet ${args[0]}`, () => execFileSync(process.execPath, [CLI, ...args], { stdio: "pipe" })),
    );
  }
  console.table(rows);
}

await (process.argv[2] === "fill" ? fill() : measure());
api.close();
