import type { Group } from "../../../../proto/gen/index.js";
import { Badge } from "../components/badge.js";
import { Card } from "../components/card.js";
import { Empty } from "../components/empty.js";
import { NodeLink, shortId } from "../components/links.js";
import { Loaded } from "../components/loaded.js";
import { Moment } from "../components/moment.js";
import { Page } from "../components/page.js";
import { Pager } from "../components/pager.js";
import { type Column, Table } from "../components/table.js";
import { enumWord, formatResources, NONE } from "../format.js";
import { useRpc } from "../live.js";
import type { Params } from "../route.js";

const BUNDLES_SHOWN = 8;

const COLUMNS: Column<Group>[] = [
  { title: "Group", cell: ({ id }) => <code title={id}>{shortId(id)}</code> },
  { title: "Name", cell: ({ name }) => name || NONE },
  {
    title: "State",
    cell: ({ state = "GROUP_STATE_PENDING" }) => (
      <Badge tone={state === "GROUP_STATE_CREATED" ? "done" : "waiting"}>{enumWord(state)}</Badge>
    ),
  },
  { title: "Strategy", cell: ({ strategy = "GROUP_STRATEGY_PACK" }) => enumWord(strategy) },
  {
    title: "Bundles",
    kind: "prose",
    cell: ({ bundles = [], nodeIds = [] }) => (
      <>
        {bundles.slice(0, BUNDLES_SHOWN).map(({ resources }, at) => (
          <div key={at}>
            {formatResources(resources)} <span class="muted">{nodeIds[at] ? "on" : "has no node yet"}</span>{" "}
            {nodeIds[at] && <NodeLink id={nodeIds[at]} />}
          </div>
        ))}
        {bundles.length > BUNDLES_SHOWN && <span class="muted">and {bundles.length - BUNDLES_SHOWN} more</span>}
      </>
    ),
  },
  { title: "Ends", cell: ({ detached }) => (detached ? "when removed" : "with its owner") },
  { title: "Created", kind: "number", cell: ({ createdAtMs }) => <Moment atMs={createdAtMs} /> },
];

const EMPTY = (
  <Empty
    title="No placement groups"
    code={'const group = await placementGroup([{ cpu: 2 }, { cpu: 2 }], { strategy: "SPREAD" });'}
  >
    A group reserves resources on several nodes at once, or not at all.
  </Empty>
);

export function Groups({ params }: { params: Params }) {
  const live = useRpc("GroupService", "ListGroups", { pageToken: params.page });
  return (
    <Page title="Placement groups">
      <Loaded live={live}>
        {({ groups, nextPageToken }) => (
          <Card>
            <Table rows={groups} columns={COLUMNS} keyOf={({ id }) => id} empty={EMPTY} />
            <Pager current={params.page} next={nextPageToken} />
          </Card>
        )}
      </Loaded>
    </Page>
  );
}
