import { formatMs, formatResources, plural } from "../format.js";
import { useRpc } from "../live.js";
import { Card } from "./card.js";
import { Table } from "./table.js";

/** The work that more workers could start. Nothing while there is none. */
export function Demand() {
  const { shapes = [], groups = [] } = useRpc("NodeService", "GetDemand", {}).data ?? {};
  const rows = [
    ...shapes
      .filter(({ ready }) => ready)
      .map(({ ready, resources, waitedMs }) => ({
        what: plural(ready, "task"),
        needs: `${formatResources(resources)} each`,
        waitedMs: waitedMs ?? 0,
      })),
    ...groups.map(({ id = "", name, bundles = [] }) => ({
      what: `group ${name || id.slice(0, 8)}`,
      needs: bundles.map(({ resources }) => formatResources(resources)).join(" + "),
      waitedMs: undefined,
    })),
  ];
  if (rows.length === 0) return null;
  return (
    <Card title="Waiting for room">
      <Table
        rows={rows}
        keyOf={({ what, needs }) => `${what} ${needs}`}
        columns={[
          { title: "Work", cell: ({ what }) => what },
          { title: "Needs", kind: "wide", cell: ({ needs }) => needs },
          { title: "Since a node took one", kind: "number", cell: ({ waitedMs }) => formatMs(waitedMs) },
        ]}
      />
    </Card>
  );
}
