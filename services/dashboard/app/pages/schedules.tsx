import type { Schedule } from "../../../../proto/gen/index.js";
import { Card } from "../components/card.js";
import { Empty } from "../components/empty.js";
import { FunctionLink, TaskLink } from "../components/links.js";
import { Loaded } from "../components/loaded.js";
import { Moment } from "../components/moment.js";
import { Page } from "../components/page.js";
import { type Column, Table } from "../components/table.js";
import { formatCount } from "../format.js";
import { useRpc } from "../live.js";

const COLUMNS: Column<Schedule>[] = [
  {
    title: "Schedule",
    kind: "wide",
    cell: ({ name, lastFailure }) => (
      <>
        <strong>{name}</strong>
        {lastFailure && <span class="reason">{lastFailure.message}</span>}
      </>
    ),
  },
  { title: "Function", cell: (schedule) => <FunctionLink name={schedule.function} /> },
  {
    title: "When",
    cell: ({ cron, timeZone }) => (
      <>
        <code>{cron}</code> <span class="muted">{timeZone || "UTC"}</span>
      </>
    ),
  },
  { title: "Next tick", kind: "number", cell: ({ nextTickMs }) => <Moment atMs={nextTickMs} /> },
  { title: "Last tick", kind: "number", cell: ({ lastTickMs }) => <Moment atMs={lastTickMs} /> },
  { title: "Last task", cell: ({ lastTaskId }) => <TaskLink id={lastTaskId} /> },
  { title: "Skipped ticks", kind: "number", cell: ({ skipped }) => formatCount(skipped) },
];

const EMPTY = (
  <Empty title="No schedules" code={'taskfleet schedules set nightly "0 2 * * *" my-function'}>
    A schedule calls a function at the times of a cron expression.
  </Empty>
);

export function Schedules() {
  return (
    <Page title="Schedules">
      <Loaded live={useRpc("ScheduleService", "ListSchedules", {})}>
        {({ schedules }) => (
          <Card>
            <Table rows={schedules} columns={COLUMNS} keyOf={({ name }) => name} empty={EMPTY} />
          </Card>
        )}
      </Loaded>
    </Page>
  );
}
