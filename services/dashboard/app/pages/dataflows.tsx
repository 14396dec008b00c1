import type { Stream } from "../../../../proto/gen/index.js";
import { StateBadge } from "../components/badge.js";
import { Card } from "../components/card.js";
import { Empty } from "../components/empty.js";
import { TaskLink } from "../components/links.js";
import { Loaded } from "../components/loaded.js";
import { Moment } from "../components/moment.js";
import { Page } from "../components/page.js";
import { type Column, Table } from "../components/table.js";
import { TaskTable } from "../components/task-table.js";
import { useFunctions } from "../deployment.js";
import { formatCount, NONE } from "../format.js";
import { useRpc } from "../live.js";
import { href } from "../route.js";

const STREAM_COLUMNS: Column<Stream>[] = [
  { title: "Task", cell: ({ taskId }) => <TaskLink id={taskId} /> },
  { title: "State", cell: ({ taskId }) => <StateOfTask id={taskId} /> },
  { title: "Stream", kind: "wide", cell: ({ name }) => <code>{name}</code> },
  { title: "Read", kind: "number", cell: ({ progress }) => formatCount(progress?.read) },
  { title: "Late", kind: "number", cell: ({ progress }) => formatCount(progress?.late) },
  { title: "Epoch", kind: "number", cell: ({ progress }) => formatCount(progress?.version) },
  { title: "Checkpoint", kind: "number", cell: ({ savedAtMs }) => <Moment atMs={savedAtMs} /> },
];

const MAX_STREAMS_SHOWN = 50;

export function Dataflows() {
  const functions = useFunctions();
  const { streams = [] } = useRpc("DataflowService", "ListStreams", {}).data ?? {};
  // A deployed dataflow NAME is the functions NAME, NAME.plan and NAME.instance.
  const deployed = new Set(functions.data?.map(({ name = "" }) => name));
  const names = [...deployed].filter((name) => deployed.has(`${name}.plan`) && deployed.has(`${name}.instance`));
  const latest = streams.toSorted((a, b) => (b.savedAtMs ?? 0) - (a.savedAtMs ?? 0)).slice(0, MAX_STREAMS_SHOWN);
  return (
    <Page title="Dataflows">
      {streams.length > 0 && (
        <Card
          title="Streams"
          aside={latest.length < streams.length && `the latest ${latest.length} of ${streams.length}`}
        >
          <Table
            rows={streams.filter((stream) => latest.includes(stream))}
            columns={STREAM_COLUMNS}
            keyOf={({ name }) => name}
          />
        </Card>
      )}
      <Loaded live={functions}>
        {() =>
          names.length > 0 ? (
            names.map((name) => <Runs key={name} name={name} />)
          ) : (
            <Card>
              <Empty title="No dataflow is deployed" code={'export const words = dataflow("words", {}, (flow) => …);'}>
                A dataflow is a pipeline over a batch or a stream. Export one from your module, and deploy it.
              </Empty>
            </Card>
          )
        }
      </Loaded>
    </Page>
  );
}

function Runs({ name }: { name: string }) {
  const live = useRpc("OperationsService", "ListTasks", { filter: { function: name }, pageSize: 5 }, { everyMs: 4000 });
  return (
    <Card
      title={name}
      aside={
        <>
          <a href={href("tasks", { function: name })}>all runs</a> ·{" "}
          <a href={href("tasks", { function: `${name}.instance` })}>instances</a> ·{" "}
          <a href={href("call", { function: `${name}.plan` })}>plan</a> ·{" "}
          <a href={href("call", { function: name })}>start</a>
        </>
      }
    >
      <Loaded live={live}>
        {({ tasks }) => <TaskTable tasks={tasks} empty={<p class="muted">No run is stored.</p>} />}
      </Loaded>
    </Card>
  );
}

function StateOfTask({ id }: { id: string | undefined }) {
  const task = useRpc("TaskService", "GetTask", { id }, { everyMs: 10_000 }).data?.task;
  return task ? <StateBadge state={task.state} /> : <>{NONE}</>;
}
