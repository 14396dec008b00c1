// What looking at a fleet costs: the dashboard, listings and client commands.
import { ok, strictEqual } from "node:assert";
import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import type { Page } from "playwright-core";
import { get } from "taskfleet";
import { randomTaskId } from "../../core/ids.js";
import { STATE } from "../../core/tasks/states.js";
import type { TaskFilter } from "../../proto/gen/index.js";
import { GrpcTransport } from "../../sdk/transport/grpc-transport.js";
import { resolveConnection } from "../../sdk/transport/options.js";
import { freePorts } from "../../services/host/free-ports.js";
import { launchBrowser } from "../browser.js";
import { cpuMsOf } from "../fleet.js";
import { median } from "../measure.js";
import { range, sum } from "../workloads.js";
import { type Figures, independentRate, type Probe, type StartFleet, timeMs } from "./probe.js";
import { echo, total } from "./tasks.js";

const [STORED, BATCH] = [1_000_000, 5000];
const PAIRS = 12;
const PAGES = "overview tasks timeline actors sequences dataflows schedules nodes groups limits deployments health";
/** A page is complete once it has had no request in flight for this long. */
const QUIET_MS = 100;

async function elapsedMs(work: () => unknown): Promise<number> {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

async function medianMs(runs: number, work: () => unknown): Promise<number> {
  const times: number[] = [];
  for (const _ of range(runs)) times.push(await elapsedMs(work));
  return median(times);
}

async function startWithDashboard(start: StartFleet) {
  const [port] = await freePorts(1);
  const fleet = await start({ gatewayFlags: ["--http-port", String(port)] });
  return { fleet, url: `http://127.0.0.1:${port}` };
}

/** The odd tasks are the oldest, so a search must pass all the others; and one in 1,000 fails. */
async function fill(api: GrpcTransport): Promise<void> {
  const args = [{ json: "1" }];
  const odd = [
    { function: "echo", args, key: "needle" },
    { function: "echo", args, options: { delayMs: 86_400_000 } },
  ];
  await api.call("TaskService", "Submit", { tasks: odd });
  const tasks = range(BATCH).map((at) => ({ function: "check", args: [{ json: `${at % 1000 === 7}` }] }));
  const submitter = async () => {
    for (const _ of range(STORED / BATCH / 2)) {
      const { receipts = [] } = await api.call("TaskService", "Submit", { tasks, parentId: randomTaskId() });
      await api.call("ObjectService", "Wait", { objectIds: receipts.at(-1)?.returnIds });
    }
  };
  await Promise.all([submitter(), submitter()]);
}

/** From following a link in the open dashboard to the last answer that the new page asks for. */
async function pageMs(page: Page, hash: string): Promise<number> {
  let [open, answeredAt] = [0, Number.POSITIVE_INFINITY];
  await page.evaluate(`location.hash = "#/call"`);
  await sleep(QUIET_MS);
  const asked = new Set<unknown>();
  page.on("request", (request) => (open = asked.add(request).size));
  for (const event of ["requestfinished", "requestfailed"]) {
    page.on(event as "requestfinished", (request) => {
      if (asked.delete(request)) [open, answeredAt] = [asked.size, performance.now()];
    });
  }
  const startedAt = performance.now();
  await page.evaluate(`location.hash = "#/${hash}"`);
  while (open > 0 || performance.now() - answeredAt < QUIET_MS) await sleep(10);
  page.removeAllListeners();
  strictEqual(await page.getByRole("alert").count(), 0, hash);
  return answeredAt - startedAt;
}

export const listings: Probe = async (start) => {
  const { fleet, url } = await startWithDashboard(start);
  const api = new GrpcTransport(resolveConnection({ address: fleet.address }));
  await fill(api);
  const wide = total.remote(range(4999).map((n) => echo.remote(n)));
  await wide.get();
  const list = (filter: TaskFilter) => api.call("OperationsService", "ListTasks", { filter });
  ok(Number((await list({})).total) > STORED);
  const { tasks: [{ id = "", parentId, submittedAtMs = 0 } = {}] = [] } = await list({ search: "needle" });
  const filters: Record<string, TaskFilter> = {
    "the newest": {},
    "the one in 1,000 that failed": { stateMask: STATE.FAILED },
    "the one that waits": { stateMask: STATE.WAITING },
    "a function": { function: "total" },
    "the oldest key": { search: "needle" },
    "the oldest ID's prefix": { search: id.slice(0, 8) },
    "the oldest parent": { parentId },
    "the oldest time": { untilMs: submittedAtMs + 1 },
  };
  const figures: Figures = {};
  for (const [what, filter] of Object.entries(filters)) {
    figures[`ListTasks of ${what}, ms`] = await medianMs(5, async () => ok((await list(filter)).tasks?.length, what));
  }
  figures["ListTasks of a node that ran nothing, one page, ms"] = await medianMs(5, () => list({ nodeId: "00000000" }));
  figures["ResolveId, ms"] = await medianMs(5, () =>
    api.call("OperationsService", "ResolveId", { prefix: id.slice(0, 12) }),
  );
  figures["/metrics, ms"] = await medianMs(5, async () => ok((await fetch(`${url}/metrics`)).ok));

  const browser = await launchBrowser();
  const page = await browser.newPage();
  await page.goto(url);
  const particular = {
    "failed tasks": "tasks?state=failed",
    "a search for the oldest key": "tasks?search=needle",
    "the oldest task": `task?id=${id}`,
    "the oldest task's graph": `graph?id=${id}`,
    "a graph of 5,000": `graph?id=${wide.id}`,
  };
  for (const [what, hash] of [...PAGES.split(" ").map((name) => [name, name]), ...Object.entries(particular)]) {
    const times: number[] = [];
    for (const _ of range(3)) times.push(await pageMs(page, hash as string));
    figures[`the page of ${what}, ms`] = median(times);
  }
  await browser.close();
  return figures;
};

/** Runs rounds of the benchmark's independent tasks for some seconds, which span several refreshes. */
async function sustainedRate(): Promise<number> {
  const numbers = range(5000);
  const startedAt = performance.now();
  let done = 0;
  for (; performance.now() - startedAt < 4000; done += numbers.length) {
    await timeMs(() => get(numbers.map((n) => echo.remote(n))), numbers);
  }
  return (done * 1000) / (performance.now() - startedAt);
}

/** A hidden tab asks for nothing, and one that is shown again refreshes at once. */
async function setVisible(page: Page, isVisible: boolean): Promise<void> {
  await page.evaluate(`
    Object.defineProperty(document, "visibilityState", { value: "${isVisible ? "visible" : "hidden"}", configurable: true });
    document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));`);
}

/** The browser shares the fleet's CPUs. The order within a pair of turns alternates, which cancels a drift. */
export const openDashboard: Probe = async (start) => {
  const { url } = await startWithDashboard(start);
  const browser = await launchBrowser();
  const page = await browser.newPage();
  await page.goto(url);
  let requests = 0;
  page.on("request", () => requests++);
  const rateWith = async (isVisible: boolean) => {
    const before = requests;
    await setVisible(page, isVisible);
    const rate = await sustainedRate();
    ok(!isVisible || requests > before);
    return rate;
  };
  for (const isVisible of [true, false]) await rateWith(isVisible);
  const [hidden, losses]: [number[], number[]] = [[], []];
  for (const pair of range(PAIRS)) {
    const rates = [await rateWith(pair % 2 === 0), await rateWith(pair % 2 === 1)];
    const [shown = 0, unseen = 0] = pair % 2 === 0 ? rates : rates.reverse();
    hidden.push(unseen);
    losses.push(100 * (1 - shown / unseen));
  }
  await browser.close();
  const mean = sum(losses) / PAIRS;
  return {
    "with the tab hidden, tasks/s": median(hidden),
    "lost with the overview shown, %": mean,
    "its standard error, %": Math.sqrt(sum(losses.map((loss) => (loss - mean) ** 2)) / (PAIRS - 1) / PAIRS),
  };
};

/** The CPU time of the gateway and Redis, their idle work included, and of the browser, just after 160,000 tasks have run. */
export const dashboardCpu: Probe = async (start) => {
  const { fleet, url } = await startWithDashboard(start);
  // Chromium is busy for some seconds after it starts.
  const browser = await launchBrowser();
  const page = await browser.newPage();
  await page.goto(`${url}/#/call`);
  for (const _ of range(2)) await independentRate();
  const devTools = await browser.newBrowserCDPSession();
  const { gateway, redis } = fleet.pids();
  const figures: Figures = {};
  for (const name of ["overview", "tasks", "timeline", "graph", ""]) {
    await page.goto(name ? `${url}/#/${name}` : "about:blank");
    await sleep(1000);
    const { processInfo } = await devTools.send("SystemInfo.getProcessInfo");
    const readCpuMs = () => ({
      fleet: cpuMsOf([...gateway, ...redis]),
      browser: cpuMsOf(processInfo.map(({ id }) => id)),
    });
    const before = readCpuMs();
    await sleep(10_000);
    for (const part of ["fleet", "browser"] as const) {
      figures[`${name || "no"} page open, % of a core in the ${part}`] = (readCpuMs()[part] - before[part]) / 100;
    }
  }
  await browser.close();
  return figures;
};

/** From starting the process to its exit, the gateway's answers included. */
export const commands: Probe = async (start) => {
  const fleet = await start();
  const done = echo.remote(1);
  await done.get();
  const id = done.id.slice(0, 12);
  const lines = [
    "status",
    "ls",
    `show ${id}`,
    `why ${id}`,
    `tree ${id}`,
    `logs ${id} --json`,
    `get ${id}`,
    "limits --json",
  ];
  const runs = [...lines, "nodes", "doctor", "put 1", "run echo 1"].map((line) => ({
    label: `taskfleet ${line.split(" ")[0]}`,
    work: (): unknown => fleet.command(...line.split(" ")),
    times: [] as number[],
  }));
  runs.unshift({ label: "node -e 0", work: () => execFileSync(process.execPath, ["-e", "0"]), times: [] });
  // In turns, so that a slow moment of the machine is not put down to one command.
  for (const _ of range(9)) for (const { work, times } of runs) times.push(await elapsedMs(work));
  return Object.fromEntries(runs.map(({ label, times }) => [`${label}, ms`, median(times)]));
};
