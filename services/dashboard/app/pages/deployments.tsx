import type { DeploymentSummary, FunctionInfo } from "../../../../proto/gen/index.js";
import { call } from "../api.js";
import { Action } from "../components/action.js";
import { Badge } from "../components/badge.js";
import { Card } from "../components/card.js";
import { Empty } from "../components/empty.js";
import { FunctionLink, shortId, VersionLink } from "../components/links.js";
import { Loaded } from "../components/loaded.js";
import { Moment } from "../components/moment.js";
import { describeOptions } from "../components/options.js";
import { Page } from "../components/page.js";
import { type Column, Table } from "../components/table.js";
import { useFunctions } from "../deployment.js";
import { formatCount } from "../format.js";
import { useRpc } from "../live.js";
import { href, type Params } from "../route.js";

const COLUMNS: Column<DeploymentSummary>[] = [
  { title: "Version", cell: ({ version }) => <VersionLink version={version} /> },
  {
    title: "State",
    kind: "wide",
    cell: ({ current }) => (current ? <Badge tone="done">current</Badge> : <Badge tone="cancelled">earlier</Badge>),
  },
  { title: "Functions", kind: "number", cell: ({ functions }) => formatCount(functions) },
  { title: "Unfinished tasks", kind: "number", cell: ({ unfinishedTasks }) => formatCount(unfinishedTasks) },
  { title: "Deployed", kind: "number", cell: ({ deployedAtMs }) => <Moment atMs={deployedAtMs} /> },
  {
    title: "",
    cell: ({ version, current }) =>
      !current && (
        <Action
          label="Roll back"
          needs="deploy"
          confirm={`Make ${shortId(version)} current? New calls will run it; recorded tasks keep their version.`}
          run={() => call("DeploymentService", "Rollback", { version }).then(() => `${shortId(version)} is current.`)}
        />
      ),
  },
];

const EMPTY = (
  <Empty title="Nothing is deployed" code="taskfleet deploy tasks.ts">
    A deployment is one version of the module that defines your functions.
  </Empty>
);

export function Deployments({ params }: { params: Params }) {
  const live = useRpc("DeploymentService", "ListDeployments", {});
  const current = live.data?.deployments?.[0]?.version;
  const version = params.version ?? current;
  return (
    <Page title="Deployments">
      <Loaded live={live}>
        {({ deployments }) => (
          <Card>
            <Table rows={deployments} columns={COLUMNS} keyOf={({ version }) => version} empty={EMPTY} />
          </Card>
        )}
      </Loaded>
      {version && <Functions version={version} isCurrent={version === current} />}
    </Page>
  );
}

function Functions({ version, isCurrent }: { version: string; isCurrent: boolean }) {
  const columns: Column<FunctionInfo>[] = [
    { title: "Name", cell: ({ name }) => <FunctionLink name={name} /> },
    { title: "Kind", cell: ({ isActor }) => (isActor ? "actor class" : "function") },
    {
      title: "Options and methods",
      kind: "prose",
      cell: ({ options, methods = [] }) =>
        [...describeOptions(options), ...methods.map((name) => `${name}()`)].join(" · "),
    },
    {
      title: "",
      cell: ({ name, isActor }) => isCurrent && !isActor && <a href={href("call", { function: name })}>call</a>,
    },
  ];
  return (
    <Card title={`Functions of ${shortId(version)}`}>
      <Loaded live={useFunctions(version)}>
        {(rows) => <Table rows={rows} columns={columns} keyOf={({ name }) => name} />}
      </Loaded>
    </Card>
  );
}
