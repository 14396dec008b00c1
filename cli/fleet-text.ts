// What `status` prints once and `top` keeps printing.
import { busiestFirst, distinctFailures, errorLine, FAILURES_READ } from "../core/tasks/listed.js";
import { STATE } from "../core/tasks/states.js";
import { formatDuration, formatSize } from "../core/units.js";
import type { Activity, FunctionOverview, Node } from "../proto/gen/index.js";
import type { Transport } from "../sdk/transport/transport.js";
import { shortId } from "./ids.js";
import { formatTable } from "./table.js";
import { ago, clip, countsText, durationText } from "./task-text.js";
import { printable } from "./terminal.js";

export type FleetStatus = Awaited<ReturnType<typeof readStatus>>;

const FAILURES_SHOWN = 3;

export async function readStatus(transport: Transport, windowMs: number) {
  const failed = { filter: { stateMask: STATE.FAILED }, pageSize: FAILURES_READ };
  const [overview, { nodes = [] }, { deployments = [] }, { tasks }] = await Promise.all([
    transport.call("OperationsService", "GetOverview", { windowMs }),
    transport.call("NodeService", "ListNodes", {}),
    transport.call("DeploymentService", "ListDeployments", {}),
    transport.call("OperationsService", "ListTasks", failed),
  ]);
  const failures = distinctFailures(tasks).slice(0, FAILURES_SHOWN);
  return { ...overview, windowMs, nodes, deployment: deployments.find(({ current }) => current), failures };
}

/** With at most `rows` functions, the busiest first. */
export async function describeStatus(status: FleetStatus, rows: number): Promise<string> {
  const { deployment, nowMs = 0, functions = [], failures, storeUsedBytes = 0, storeCeilingBytes } = status;
  const code = deployment
    ? `${deployment.version}, ${deployment.functions ?? 0} functions, deployed ${ago(deployment.deployedAtMs, nowMs)}`
    : "none: run `taskfleet deploy ENTRY`";
  const lines = [
    `deployment  ${code}`,
    `nodes       ${describeNodes(status.nodes)}`,
    `tasks       ${countsText(status.counts)}`,
    `${`last ${formatDuration(status.windowMs)}`.padEnd(12)}${describeActivity(status.activity ?? {})}`,
    `store       ${formatSize(storeUsedBytes)}${storeCeilingBytes ? ` of ${formatSize(storeCeilingBytes)}` : ""}`,
  ];
  if (functions.length > 0) {
    const head = ["FUNCTION", "BACKLOG", "RUNNING", "DONE/S", "FAILED", "RETRIED", "WAIT P95", "RUN P50", "RUN P95"];
    lines.push("", await formatTable(head, busiestFirst(functions).slice(0, rows).map(rowOf)));
    if (functions.length > rows) lines.push(`and ${functions.length - rows} more`);
  }
  if (failures.length > 0) lines.push("", "Newest failures (`taskfleet show ID` says more):");
  for (const task of failures) {
    lines.push(
      printable(clip(`${shortId(task.id)}  ${ago(task.endedAtMs, nowMs)}  ${task.function}  ${errorLine(task)}`, 120)),
    );
  }
  return lines.join("\n");
}

function describeNodes(nodes: Node[]): string {
  if (nodes.length === 0) return "none: start one with `taskfleet worker`";
  const cpus = (of: "total" | "free") => nodes.reduce((sum, node) => sum + (node[of]?.cpu ?? 0), 0);
  const draining = nodes.filter((node) => node.draining).length;
  const busy = Number((cpus("total") - cpus("free")).toFixed(2));
  return `${nodes.length}${draining ? ` (${draining} draining)` : ""}, ${busy} of ${cpus("total")} CPUs in use`;
}

function describeActivity(activity: Activity): string {
  const { submitted = 0, done = 0, failed = 0, retried = 0, wait, run } = activity;
  const times = wait && run ? `; p95 wait ${durationText(wait.p95Ms)}, run ${durationText(run.p95Ms)}` : "";
  return `${submitted} submitted, ${done} done (${rateOf(activity)}/s), ${failed} failed, ${retried} retried${times}`;
}

function rateOf({ done = 0, periodMs }: Activity): number {
  const rate = periodMs ? (done * 1000) / periodMs : 0;
  return rate < 100 ? Number(rate.toPrecision(2)) : Math.round(rate);
}

function rowOf({ function: name = "", counts = {}, activity = {} }: FunctionOverview) {
  const { failed = 0, retried = 0, wait, run } = activity;
  const backlog = (counts.waiting ?? 0) + (counts.scheduled ?? 0);
  const times = [wait?.p95Ms, run?.p50Ms, run?.p95Ms].map(durationText);
  return [clip(name, 40), backlog, counts.running ?? 0, rateOf(activity), failed, retried, ...times];
}
