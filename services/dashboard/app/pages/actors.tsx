import type { Actor } from "../../../../proto/gen/index.js";
import { Action } from "../components/action.js";
import { Badge } from "../components/badge.js";
import { Card } from "../components/card.js";
import { Empty } from "../components/empty.js";
import { NodeLink, shortId, TaskLink } from "../components/links.js";
import { Loaded } from "../components/loaded.js";
import { Moment } from "../components/moment.js";
import { Page } from "../components/page.js";
import { Pager } from "../components/pager.js";
import { type Column, Table } from "../components/table.js";
import { enumWord, formatCount, NONE } from "../format.js";
import { useRpc } from "../live.js";
import { cancel } from "../operations.js";
import { href, type Params } from "../route.js";
import type { StateWord } from "../states.js";

const TONES: Record<string, StateWord> = { alive: "done", pending: "waiting", dead: "failed" };

const COLUMNS: Column<Actor>[] = [
  { title: "Actor", cell: ({ id }) => <TaskLink id={id} /> },
  {
    title: "State",
    cell: ({ state }) => <Badge tone={TONES[enumWord(state)] ?? "cancelled"}>{enumWord(state)}</Badge>,
  },
  {
    title: "Class",
    cell: ({ className, durable }) => (
      <>
        <a href={href("tasks", { search: className })}>{className}</a> {durable && <span class="muted">durable</span>}
      </>
    ),
  },
  { title: "Name", kind: "wide", cell: ({ name }) => name || NONE },
  { title: "Queued calls", kind: "number", cell: ({ queuedCalls }) => formatCount(queuedCalls) },
  { title: "Restarts", kind: "number", cell: ({ restarts }) => formatCount(restarts) },
  { title: "Node", cell: ({ nodeId }) => <NodeLink id={nodeId} /> },
  { title: "Created", kind: "number", cell: ({ createdAtMs }) => <Moment atMs={createdAtMs} /> },
  {
    title: "",
    cell: ({ id, name }) => (
      <Action
        label="Kill"
        confirm={`Kill the actor ${name || shortId(id)}? Its state is lost, and its unfinished calls fail.`}
        run={() => cancel(id)}
      />
    ),
  },
];

const EMPTY = (
  <Empty title="No actor is alive" code={"const counter = await Counter.create();\nawait counter.bump.run();"}>
    An actor lives on a node and keeps state between calls. Dead ones are among the <a href={href("tasks")}>tasks</a>.
  </Empty>
);

export function Actors({ params }: { params: Params }) {
  const live = useRpc("ActorService", "ListActors", { pageToken: params.page });
  return (
    <Page title="Actors">
      <Loaded live={live}>
        {({ actors = [], nextPageToken }) => (
          <Card>
            <Table
              rows={actors.toSorted((a, b) => (b.createdAtMs ?? 0) - (a.createdAtMs ?? 0))}
              columns={COLUMNS}
              keyOf={({ id }) => id}
              empty={EMPTY}
            />
            <Pager current={params.page} next={nextPageToken} />
          </Card>
        )}
      </Loaded>
    </Page>
  );
}
