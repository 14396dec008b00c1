import ms from "ms";
import { busiestFirst, distinctFailures, FAILURES_READ } from "../../../../core/tasks/listed.js";
import type { Activity, FunctionOverview, GetOverviewResponse, Node } from "../../../../proto/gen/index.js";
import { Card } from "../components/card.js";
import { Chart, type ChartSpec, type Line } from "../components/chart.js";
import { Choice } from "../components/choice.js";
import { Empty } from "../components/empty.js";
import { Loaded } from "../components/loaded.js";
import { Page } from "../components/page.js";
import { StateBar } from "../components/state-bar.js";
import { type Column, Table } from "../components/table.js";
import { TaskTable } from "../components/task-table.js";
import { formatAmount, formatCompact, formatCount, formatMs, plural } from "../format.js";
import { useRpc } from "../live.js";
import { changeParams, href, type Params } from "../route.js";
import { maskOf, totalOf } from "../states.js";

const WINDOWS = ["1m", "5m", "15m", "1h", "6h", "24h"] as const;
const FAILURES_SHOWN = 3;
const BACKLOG = "waiting,scheduled";

type Counted = "submitted" | "done" | "failed" | "retried" | "cancelled";

const rateOf = (activity: Activity | undefined, what: Counted) =>
  activity?.periodMs ? (1000 * (activity[what] ?? 0)) / activity.periodMs : 0;

const rateLine = (label: Counted, color: string, fill = false): Line => ({
  label,
  color,
  fill,
  valueOf: ({ activity }) => rateOf(activity, label),
});

const CHARTS: ChartSpec[] = [
  {
    title: "Throughput, tasks a second",
    format: formatCompact,
    lines: [rateLine("done", "done", true), rateLine("submitted", "running")],
  },
  {
    title: "Latency",
    format: formatMs,
    lines: [
      { label: "run p50", color: "running", valueOf: ({ activity }) => activity?.run?.p50Ms },
      { label: "run p95", color: "scheduled", valueOf: ({ activity }) => activity?.run?.p95Ms },
      { label: "wait p95", color: "waiting", valueOf: ({ activity }) => activity?.wait?.p95Ms },
    ],
  },
  {
    title: "Backlog",
    format: formatCompact,
    lines: [
      { label: "not started", color: "waiting", fill: true, valueOf: ({ backlog = 0 }) => backlog },
      { label: "running", color: "running", valueOf: ({ running = 0 }) => running },
    ],
  },
  {
    title: "Failures a second",
    format: formatCompact,
    lines: [rateLine("failed", "failed", true), rateLine("retried", "waiting"), rateLine("cancelled", "cancelled")],
  },
];

export function Overview({ params }: { params: Params }) {
  const window = WINDOWS.find((window) => window === params.window) ?? "5m";
  const only = params.function;
  const overview = useRpc("OperationsService", "GetOverview", { windowMs: ms(window), function: only });
  const nodes = useRpc("NodeService", "ListNodes", {}).data;
  return (
    <Page
      title={only ?? "Overview"}
      beside={only && <a href={href("overview", { window })}>All functions</a>}
      actions={
        <Choice label="Period" options={WINDOWS} value={window} onChoose={(window) => changeParams({ window })} />
      }
    >
      {nodes && !nodes.nodes?.length && (
        <p class="banner waiting">
          No worker is connected, so nothing runs. Start one with <code>taskfleet worker</code>.
        </p>
      )}
      <Loaded live={overview}>
        {(data) => (
          <>
            <Figures overview={data} nodes={nodes?.nodes ?? []} only={only} />
            {data.functions?.length ? (
              <div class="charts">
                {CHARTS.map((spec) => (
                  <Chart key={spec.title} spec={spec} points={data.points ?? []} />
                ))}
              </div>
            ) : null}
            {data.counts?.failed ? <LatestFailures only={only} /> : null}
            <Card title="Functions" aside={`rates and times over the last ${window}`}>
              <Table
                rows={busiestFirst(data.functions)}
                columns={functionColumns(window)}
                keyOf={(row) => row.function}
                empty={
                  <Empty title="Nothing has run yet" code={"taskfleet deploy tasks.ts\ntaskfleet run add 1 2"}>
                    Deploy a module and <a href={href("call")}>call a function</a>. Rates and times will appear here.
                  </Empty>
                }
              />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Figures({ overview, nodes, only }: { overview: GetOverviewResponse; nodes: Node[]; only?: string }) {
  const { counts = {}, activity, storeUsedBytes = 0, storeCeilingBytes } = overview;
  const cpus = (of: "total" | "free") => nodes.reduce((sum, node) => sum + (node[of]?.cpu ?? 0), 0);
  const tasks = (state: string) => href("tasks", { state, function: only });
  const figures = [
    ["running", "Running", formatCount(counts.running), tasks("running"), `run p95 ${formatMs(activity?.run?.p95Ms)}`],
    [
      "waiting",
      "Backlog",
      formatCount(backlogOf(overview)),
      tasks(BACKLOG),
      `wait p95 ${formatMs(activity?.wait?.p95Ms)}`,
    ],
    ["done", "Done", formatCount(counts.done), tasks("done"), `${formatCompact(rateOf(activity, "done"))} a second`],
    [
      "failed",
      "Failed",
      formatCount(counts.failed),
      tasks("failed"),
      `${formatCompact(rateOf(activity, "failed"))} a second`,
    ],
    [
      "scheduled",
      "CPUs in use",
      `${formatCount(cpus("total") - cpus("free"))} / ${formatCount(cpus("total"))}`,
      href("nodes"),
      plural(nodes.length, "node"),
    ],
    [
      "cancelled",
      "Redis memory",
      formatAmount("memory", storeUsedBytes),
      href("health"),
      storeCeilingBytes ? `${Math.round((100 * storeUsedBytes) / storeCeilingBytes)}% of its ceiling` : "no ceiling",
    ],
  ];
  return (
    <div class="figures">
      {figures.map(([tone, label, value, to, note]) => (
        <a key={label} class="card" href={to}>
          <span>
            <i class={`dot ${tone}`} /> {label}
          </span>
          <strong>{value}</strong>
          <span>{note}</span>
        </a>
      ))}
    </div>
  );
}

function backlogOf({ counts }: Pick<FunctionOverview, "counts">): number {
  return (counts?.waiting ?? 0) + (counts?.scheduled ?? 0);
}

function functionColumns(window: string): Column<FunctionOverview>[] {
  const count = (title: string, state: string, of: (row: FunctionOverview) => number | undefined) => ({
    title,
    kind: "number" as const,
    cell: (row: FunctionOverview) =>
      of(row) ? (
        <a class={state === "failed" ? "alarm" : ""} href={href("tasks", { function: row.function, state })}>
          {formatCount(of(row))}
        </a>
      ) : (
        <span class="muted">0</span>
      ),
  });
  return [
    {
      title: "Function",
      cell: (row) => <a href={href("overview", { function: row.function, window })}>{row.function}</a>,
    },
    { title: "Stored tasks", kind: "wide", cell: ({ counts }) => totalOf(counts) > 0 && <StateBar counts={counts} /> },
    count("Backlog", BACKLOG, backlogOf),
    count("Running", "running", ({ counts }) => counts?.running),
    count("Done", "done", ({ counts }) => counts?.done),
    count("Failed", "failed", ({ counts }) => counts?.failed),
    { title: "Done/s", kind: "number", cell: ({ activity }) => formatCompact(rateOf(activity, "done")) },
    { title: "Wait p95", kind: "number", cell: ({ activity }) => formatMs(activity?.wait?.p95Ms) },
    { title: "Run p50", kind: "number", cell: ({ activity }) => formatMs(activity?.run?.p50Ms) },
    { title: "Run p95", kind: "number", cell: ({ activity }) => formatMs(activity?.run?.p95Ms) },
  ];
}

function LatestFailures({ only }: { only: string | undefined }) {
  const request = { filter: { stateMask: maskOf("failed"), function: only }, pageSize: FAILURES_READ };
  const { data } = useRpc("OperationsService", "ListTasks", request, { everyMs: 5000 });
  return (
    <Card title="Latest failures" aside={<a href={href("tasks", { state: "failed", function: only })}>All failures</a>}>
      <TaskTable tasks={distinctFailures(data?.tasks).slice(0, FAILURES_SHOWN)} />
    </Card>
  );
}
