import { GATE } from "../../../../core/tasks/gate.js";
import type { TaskSummary } from "../../../../proto/gen/index.js";
import { call, now } from "../api.js";
import { Action } from "../components/action.js";
import { Badge, StateBadge } from "../components/badge.js";
import { Card } from "../components/card.js";
import { Empty } from "../components/empty.js";
import { TaskLink } from "../components/links.js";
import { Loaded } from "../components/loaded.js";
import { Meter } from "../components/meter.js";
import { Moment } from "../components/moment.js";
import { Page } from "../components/page.js";
import { Pager } from "../components/pager.js";
import { type Column, Table } from "../components/table.js";
import { formatCount, formatMs, plural } from "../format.js";
import { useRpc } from "../live.js";
import { href, type Params } from "../route.js";
import { isUnfinished } from "../states.js";
import { useTasks } from "../task/listing.js";

/** A run of a sequence is the gate, named "sequence", that waits for all its calls. */
const RUNS = { function: GATE, search: "sequence" };

const COLUMNS: Column<TaskSummary>[] = [
  { title: "Run", cell: ({ id }) => <TaskLink id={id} /> },
  {
    title: "State",
    cell: ({ state }) => (isUnfinished(state) ? <Badge tone="running">running</Badge> : <StateBadge state={state} />),
  },
  {
    title: "Progress",
    kind: "wide",
    cell: ({ id, state, failureMessage }) =>
      isUnfinished(state) ? (
        <Progress id={id} />
      ) : failureMessage ? (
        <span class="reason">{failureMessage}</span>
      ) : (
        "All calls are done."
      ),
  },
  {
    title: "Took",
    kind: "number",
    cell: ({ submittedAtMs = 0, endedAtMs }) => formatMs((endedAtMs || now()) - submittedAtMs),
  },
  { title: "Submitted", kind: "number", cell: ({ submittedAtMs }) => <Moment atMs={submittedAtMs} /> },
  {
    title: "See",
    cell: ({ id, parentId }) => (
      <>
        <a href={href("graph", { id })}>graph</a> · <a href={href("tasks", { parent: parentId })}>calls</a>
      </>
    ),
  },
  {
    title: "",
    cell: ({ id, state }) =>
      isUnfinished(state) && (
        <Action
          label="Cancel run"
          confirm="Cancel the unfinished calls of this sequence?"
          run={() => call("SequenceService", "CancelSequence", { id }).then(() => "Cancelled.")}
        />
      ),
  },
];

const EMPTY = (
  <Empty
    title="No sequence has run"
    code={"const steps = sequence();\nsteps.call(add, 1, 2, output(sum));\nawait steps.run();"}
  >
    A sequence is calls written in order, which the fleet runs in parallel where it can.
  </Empty>
);

export function Sequences({ params }: { params: Params }) {
  const live = useTasks({ filter: RUNS, pageSize: 20, pageToken: params.page });
  return (
    <Page title="Sequences">
      <Loaded live={live}>
        {({ tasks, nextPageToken }) => (
          <Card>
            <Table rows={tasks} columns={COLUMNS} keyOf={({ id }) => id} empty={EMPTY} />
            <Pager current={params.page} next={nextPageToken} />
          </Card>
        )}
      </Loaded>
    </Page>
  );
}

function Progress({ id }: { id: string | undefined }) {
  const { data } = useRpc("SequenceService", "WatchSequence", { id }, { everyMs: 4000 });
  if (!data) return null;
  const { ended = 0, calls = 0 } = data;
  return <Meter used={ended} total={calls} label={`${formatCount(ended)} of ${plural(calls, "call")}`} />;
}
