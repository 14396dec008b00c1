import { formatSize } from "../../../../core/units.js";
import type { Node } from "../../../../proto/gen/index.js";
import { call } from "../api.js";
import { Action } from "../components/action.js";
import { Badge } from "../components/badge.js";
import { Card } from "../components/card.js";
import { Demand } from "../components/demand.js";
import { Empty } from "../components/empty.js";
import { shortId } from "../components/links.js";
import { Loaded } from "../components/loaded.js";
import { Meter } from "../components/meter.js";
import { Moment } from "../components/moment.js";
import { Page } from "../components/page.js";
import { type Column, Table } from "../components/table.js";
import { formatAmount, plural } from "../format.js";
import { useRpc } from "../live.js";
import { href, type Params } from "../route.js";

const COLUMNS: Column<Node>[] = [
  { title: "Node", cell: ({ id }) => <code title={id}>{shortId(id)}</code> },
  {
    title: "State",
    cell: ({ draining }) => (draining ? <Badge tone="waiting">draining</Badge> : <Badge tone="done">ready</Badge>),
  },
  {
    title: "Host",
    cell: ({ name, host, pid }) => <span title={`pid ${pid}`}>{name ? `${name} on ${host}` : host}</span>,
  },
  { title: "Held by tasks and groups", kind: "prose", cell: (node) => <Resources node={node} /> },
  { title: "Executors", kind: "number", cell: ({ executors = 0 }) => executors },
  { title: "Fetched", kind: "number", cell: ({ fetchedBytes = 0 }) => formatSize(fetchedBytes) },
  { title: "Joined", kind: "number", cell: ({ joinedAtMs }) => <Moment atMs={joinedAtMs} /> },
  {
    title: "See",
    cell: ({ id }) => (
      <>
        <a href={href("tasks", { node: id })}>tasks</a> · <a href={href("timeline", { node: id })}>timeline</a>
      </>
    ),
  },
  {
    title: "",
    cell: ({ id, draining }) =>
      !draining && (
        <Action
          label="Drain"
          needs="admin"
          confirm={`Give node ${shortId(id)} no more work? Its worker finishes what it runs, within its grace period, and exits.`}
          run={() => call("NodeService", "DrainNode", { nodeId: id }).then(() => `Node ${shortId(id)} is draining.`)}
        />
      ),
  },
];

export function Nodes({ params: { node: only } }: { params: Params }) {
  const live = useRpc("NodeService", "ListNodes", {});
  const empty = only ? (
    <Empty title={`Node ${shortId(only)} has left the fleet`}>
      See <a href={href("tasks", { node: only })}>the tasks that it ran</a>.
    </Empty>
  ) : (
    <Empty title="No worker is connected" code="taskfleet worker --redis URL --blobs LOCATION">
      Tasks wait until one joins this namespace.
    </Empty>
  );
  const count = <span class="muted">{plural(live.data?.nodes?.length, "node")}</span>;
  return (
    <Page title="Nodes" beside={only ? <a href={href("nodes")}>All nodes</a> : live.data && count}>
      <Loaded live={live}>
        {({ nodes = [] }) => (
          <Card>
            <Table
              rows={nodes.filter(({ id }) => !only || id === only)}
              columns={COLUMNS}
              keyOf={({ id }) => id}
              empty={empty}
            />
          </Card>
        )}
      </Loaded>
      {!only && <Demand />}
    </Page>
  );
}

function Resources({ node: { total = {}, free = {}, reserved = {} } }: { node: Node }) {
  const names = Object.keys(total).sort((a, b) => Number(b === "cpu") - Number(a === "cpu") || a.localeCompare(b));
  return (
    <div class="meters">
      {names.map((name) => {
        const used = (total[name] ?? 0) - (free[name] ?? 0);
        const groups = reserved[name] ? `, ${formatAmount(name, reserved[name])} by groups` : "";
        const label = `${name} ${formatAmount(name, used)} / ${formatAmount(name, total[name])}${groups}`;
        return <Meter key={name} used={used} total={total[name] ?? 0} label={label} />;
      })}
    </div>
  );
}
