import { describeResources, fromAmounts } from "../../core/scheduling/resources.js";
import { parseTraceparent } from "../../core/trace-context.js";
import { formatDuration } from "../../core/units.js";
import type { Attempt, Failure, Task } from "../../proto/gen/index.js";
import { clientCommand, type JsonFlags, printJson } from "../client-command.js";
import { openTransport } from "../client-flags.js";
import { completeId, ID_HELP, shortId } from "../ids.js";
import { clip, stateText, timeText } from "../task-text.js";
import { printable } from "../terminal.js";

const INDENT = " ".repeat(12);

export const show = clientCommand("show", "show one task: its call, attempts, and result or error", ["5f3a09c2"])
  .argument("<id>", ID_HELP)
  .action(async (prefix: string, flags: JsonFlags) => {
    const transport = openTransport(flags);
    const { task = {} } = await transport.call("TaskService", "GetTask", { id: await completeId(transport, prefix) });
    if (flags.json) return printJson(task);
    for (const [label, text] of fieldsOf(task)) {
      if (text) console.log(label.padEnd(INDENT.length) + printable(text).replaceAll("\n", `\n${INDENT}`));
    }
  });

function fieldsOf(task: Task): [label: string, text: string | undefined][] {
  const { spec = {}, attempts = [], failure, traceparent, released } = task;
  const whole = released ? "(released)" : `(\`taskfleet get ${shortId(task.id)}\` prints it)`;
  return [
    ["task", task.id],
    ["call", task.summary],
    ["name", spec.options?.name],
    ["key", spec.key],
    ["state", stateText(task.state)],
    ["why", task.waiting?.message],
    ["needs", describeResources(fromAmounts(spec.options?.resources))],
    ["deployment", task.version],
    ["parent", task.parentId],
    ["returns", clip(task.returnIds?.join("\n") ?? "", 5 * 41)],
    ["submitted", timeText(task.submittedAtMs)],
    ["ended", timeText(task.endedAtMs)],
    ["trace", traceparent && parseTraceparent(traceparent)?.traceId],
    ...attempts.map((attempt): [string, string] => [`attempt ${attempt.number ?? 0}`, describeAttempt(attempt)]),
    ["result", task.state === "TASK_STATE_DONE" ? (task.resultPreview ?? whole) : undefined],
    ["error", failure && describeFailure(failure)],
    ["began in", failure?.taskId === task.id ? undefined : failure?.taskId],
  ];
}

function describeAttempt({ nodeId, startedAtMs = 0, endedAtMs, failure }: Attempt): string {
  const length = endedAtMs ? ` for ${formatDuration(endedAtMs - startedAtMs)}` : "";
  const error = failure?.thrown ? `${failure.thrown.name}: ${failure.thrown.message}` : failure?.reason;
  return `${timeText(startedAtMs)} on node ${nodeId}${length}${error ? `, ${clip(error.replace(/\s+/g, " "), 100)}` : ""}`;
}

function describeFailure({ reason, message, thrown }: Failure): string {
  return `${message} [${reason}]${thrown?.stack ? `\n${thrown.stack}` : ""}`;
}
