import type { ComponentChildren } from "preact";
import { errorLine } from "../../../../core/tasks/listed.js";
import type { TaskSummary } from "../../../../proto/gen/index.js";
import { now } from "../api.js";
import { formatMs } from "../format.js";
import { isUnfinished, wordOf } from "../states.js";
import { StateBadge } from "./badge.js";
import { NodeLink, TaskLink } from "./links.js";
import { Moment } from "./moment.js";
import { type Column, Table } from "./table.js";

/** Of its latest attempt. */
export function runTimeOf({ state, startedAtMs, endedAtMs }: TaskSummary): number | undefined {
  const end = wordOf(state) === "running" ? now() : isUnfinished(state) ? undefined : endedAtMs;
  return startedAtMs && end ? end - startedAtMs : undefined;
}

const COLUMNS: Column<TaskSummary>[] = [
  { title: "Task", cell: ({ id }) => <TaskLink id={id} /> },
  { title: "State", cell: ({ state }) => <StateBadge state={state} /> },
  {
    title: "Call",
    kind: "wide",
    cell: (task) => (
      <>
        {task.name && <strong>{task.name} </strong>}
        <code>{task.summary}</code>
        {task.failureMessage && (
          <span class="reason" title={task.failureMessage}>
            {errorLine(task)}
          </span>
        )}
      </>
    ),
  },
  { title: "Attempts", kind: "number", cell: ({ attempts = 0 }) => attempts },
  {
    title: "Ran for",
    kind: "number",
    cell: (task) => (task.behindInput ? "behind its input" : formatMs(runTimeOf(task))),
  },
  { title: "Node", cell: ({ nodeId }) => <NodeLink id={nodeId} /> },
  { title: "Submitted", kind: "number", cell: ({ submittedAtMs }) => <Moment atMs={submittedAtMs} /> },
];

export function TaskTable({ tasks, empty }: { tasks: readonly TaskSummary[] | undefined; empty?: ComponentChildren }) {
  return <Table rows={tasks} columns={COLUMNS} keyOf={({ id }) => id} empty={empty} />;
}
