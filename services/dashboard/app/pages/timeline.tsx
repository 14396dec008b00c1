import ms from "ms";
import type { ExecutorTimeline } from "../../../../proto/gen/index.js";
import { Badge } from "../components/badge.js";
import { Card } from "../components/card.js";
import { Choice } from "../components/choice.js";
import { Empty } from "../components/empty.js";
import { FunctionLink, NodeLink, shortId, TaskLink } from "../components/links.js";
import { Loaded } from "../components/loaded.js";
import { Moment } from "../components/moment.js";
import { Page } from "../components/page.js";
import { Table } from "../components/table.js";
import { formatMs, plural } from "../format.js";
import { useRpc } from "../live.js";
import { changeParams, href, type Params } from "../route.js";
import { colorOfFunction } from "../timeline/function-colors.js";
import { lengthOf } from "../timeline/lanes.js";
import { Strip } from "../timeline/strip.js";

const WINDOWS = ["10s", "1m", "5m", "15m", "1h"] as const;
const LONGEST_SHOWN = 10;

export function Timeline({ params }: { params: Params }) {
  const window = WINDOWS.find((window) => window === params.window) ?? "1m";
  const live = useRpc("OperationsService", "GetTimeline", { windowMs: ms(window), nodeId: params.node });
  return (
    <Page
      title={params.node ? `Timeline of node ${shortId(params.node)}` : "Timeline"}
      beside={params.node && <a href={href("timeline", { window })}>All nodes</a>}
      actions={
        <Choice label="Period" options={WINDOWS} value={window} onChoose={(window) => changeParams({ window })} />
      }
    >
      <Loaded live={live}>
        {({ executors = [], nowMs = 0, truncated }) =>
          executors.length === 0 ? (
            <Card>
              <Empty title={`Nothing ran in the last ${window}`}>
                Each executor gets a row here, with a bar for each task that it ran. Choose a longer period, or{" "}
                <a href={href("call")}>call a function</a>.
              </Empty>
            </Card>
          ) : (
            <>
              {truncated && (
                <p class="banner waiting">The oldest spans are left out. Choose a shorter period or one node.</p>
              )}
              <Card title={plural(executors.length, "executor")} aside={<Legend executors={executors} />}>
                <Strip executors={executors} fromMs={nowMs - ms(window)} toMs={nowMs} />
              </Card>
              <Longest executors={executors} />
            </>
          )
        }
      </Loaded>
    </Page>
  );
}

function Legend({ executors }: { executors: ExecutorTimeline[] }) {
  const busyMs = new Map<string | undefined, number>();
  for (const span of executors.flatMap(({ spans = [] }) => spans)) {
    busyMs.set(span.function, (busyMs.get(span.function) ?? 0) + lengthOf(span));
  }
  const busiest = [...busyMs].sort(([, a], [, b]) => b - a);
  return (
    <span class="legend">
      {busiest.map(([name, tookMs]) => (
        <span key={name}>
          <i class="dot" style={{ background: colorOfFunction(name) }} /> {name} {formatMs(tookMs)}
        </span>
      ))}
      <span>
        <i class="dot failed" /> failed
      </span>
    </span>
  );
}

function Longest({ executors }: { executors: ExecutorTimeline[] }) {
  const longest = executors
    .flatMap(({ nodeId, spans = [] }) =>
      spans.filter((span) => span.attempts === 1).map((span) => ({ ...span, nodeId })),
    )
    .sort((a, b) => lengthOf(b) - lengthOf(a))
    .slice(0, LONGEST_SHOWN);
  if (longest.length === 0) return null;
  return (
    <Card title="Longest attempts">
      <Table
        rows={longest}
        keyOf={({ taskId, startedAtMs }) => `${taskId} ${startedAtMs}`}
        columns={[
          { title: "Task", cell: ({ taskId }) => <TaskLink id={taskId} /> },
          {
            title: "Outcome",
            cell({ running, failed }) {
              const word = running ? "running" : failed ? "failed" : "done";
              return <Badge tone={word}>{word}</Badge>;
            },
          },
          { title: "Function", kind: "wide", cell: (span) => <FunctionLink name={span.function} /> },
          { title: "Ran for", kind: "number", cell: (span) => formatMs(lengthOf(span)) },
          { title: "Node", cell: ({ nodeId }) => <NodeLink id={nodeId} /> },
          { title: "Started", kind: "number", cell: ({ startedAtMs }) => <Moment atMs={startedAtMs} /> },
        ]}
      />
    </Card>
  );
}
