import type { FunctionInfo, Throttle } from "../../../../proto/gen/index.js";
import { call } from "../api.js";
import { Action } from "../components/action.js";
import { Badge } from "../components/badge.js";
import { Card } from "../components/card.js";
import { Empty } from "../components/empty.js";
import { FunctionLink } from "../components/links.js";
import { Loaded } from "../components/loaded.js";
import { Meter } from "../components/meter.js";
import { Moment } from "../components/moment.js";
import { describeLimits } from "../components/options.js";
import { Page } from "../components/page.js";
import { Pager } from "../components/pager.js";
import { type Column, Table } from "../components/table.js";
import { useFunctions } from "../deployment.js";
import { enumWord, formatCount, formatMs, NONE } from "../format.js";
import { useRpc } from "../live.js";
import type { Params } from "../route.js";

const THROTTLE_COLUMNS: Column<Throttle>[] = [
  { title: "Function or shared limit", cell: ({ scope }) => <FunctionLink name={scope} /> },
  { title: "Key", cell: ({ limitKey }) => limitKey || NONE },
  { title: "Kind", cell: ({ kind }) => enumWord(kind) },
  { title: "In use", kind: "wide", cell: (throttle) => <Use throttle={throttle} /> },
  { title: "Effect", cell: ({ holding }) => (holding ? <Badge tone="waiting">holding tasks</Badge> : NONE) },
  {
    title: "",
    cell: ({ kind, scope, limitKey }) =>
      kind === "PAUSE" && (
        <Action
          label="Resume"
          run={() => call("FlowService", "Resume", { function: scope, limitKey }).then(() => "Resumed.")}
        />
      ),
  },
];

const FUNCTION_COLUMNS: Column<FunctionInfo>[] = [
  { title: "Function", cell: ({ name }) => <FunctionLink name={name} /> },
  { title: "Limits", kind: "prose", cell: ({ options }) => describeLimits(options).join(" · ") || NONE },
  {
    title: "",
    cell: ({ name }) => (
      <Action
        label="Pause"
        confirm={`Start no task of ${name} until it is resumed? Running ones finish, and calls are still accepted.`}
        run={() => call("FlowService", "Pause", { function: name }).then(() => "Paused.")}
      />
    ),
  },
];

const EMPTY = (
  <Empty title="Nothing is paused or being limited" code={'task("fetch-page", { concurrency: 10 }, …);'}>
    Pauses, and limits on concurrency and rate, appear here while tasks use them.
  </Empty>
);

const keyOf = ({ scope, limitKey, kind, unit, perMs }: Throttle) => [scope, limitKey, kind, unit, perMs].join("\n");

export function Limits({ params }: { params: Params }) {
  const live = useRpc("FlowService", "ListThrottles", { pageToken: params.page });
  const functions = useFunctions().data?.filter(({ isActor }) => !isActor) ?? [];
  return (
    <Page title="Limits and pauses">
      <Loaded live={live}>
        {({ throttles = [], nextPageToken }) => (
          <Card title="In force now">
            <Table
              rows={throttles.toSorted((a, b) => keyOf(a).localeCompare(keyOf(b)))}
              columns={THROTTLE_COLUMNS}
              keyOf={keyOf}
              empty={EMPTY}
            />
            <Pager current={params.page} next={nextPageToken} />
          </Card>
        )}
      </Loaded>
      {functions.length > 0 && (
        <Card title="Deployed functions">
          <Table rows={functions} columns={FUNCTION_COLUMNS} keyOf={({ name }) => name} />
        </Card>
      )}
    </Page>
  );
}

function Use({ throttle: { kind, used = 0, limit = 0, perMs, unit, untilMs } }: { throttle: Throttle }) {
  if (kind === "PAUSE")
    return untilMs ? (
      <>
        ends <Moment atMs={untilMs} />
      </>
    ) : (
      <>until it is resumed</>
    );
  const what = perMs ? `${unit} per ${formatMs(perMs)}` : "at once";
  return <Meter used={used} total={limit} label={`${formatCount(used)} of ${formatCount(limit)} ${what}`} />;
}
