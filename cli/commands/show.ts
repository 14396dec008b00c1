import { describeResources, fromAmounts } from "../../core/scheduling/resources.js";
import { parseTraceparent } from "../../core/trace-context.js";
import { formatDuration } from "../../core/units.js";
import type { Attempt, Failure, Progress, SourceExcerpt, Task } from "../../proto/gen/index.js";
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
    const id = await completeId(transport, prefix);
    const { task = {}, causes = [] } = await transport.call("TaskService", "GetTask", { id, explain: !flags.json });
    if (flags.json) return printJson(task);
    const { excerpts = [] } = task.failure?.thrown?.stack
      ? await transport.call("DeploymentService", "GetErrorSource", { id })
      : {};
    for (const [label, text] of fieldsOf(task, causes.at(-1), excerpts[0])) {
      if (text) console.log(label.padEnd(INDENT.length) + printable(text).replaceAll("\n", `\n${INDENT}`));
    }
  });

function fieldsOf(task: Task, cause?: Task, source?: SourceExcerpt): [label: string, text: string | undefined][] {
  const { spec = {}, attempts = [], failure, traceparent, released } = task;
  const whole = released ? "(released)" : `(\`taskfleet get ${shortId(task.id)}\` prints it)`;
  return [
    ["task", task.id],
    ["call", task.summary],
    ["name", spec.options?.name],
    ["key", spec.key],
    ["state", stateText(task.state)],
    ["why", task.waiting?.message],
    ["root cause", cause && `${shortId(cause.id)} ${cause.summary}: ${cause.waiting?.message ?? "It has just ended."}`],
    ["progress", task.progress && describeProgress(task.progress)],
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
    ["source", source && describeSource(source)],
    ["began in", failure?.taskId === task.id ? undefined : failure?.taskId],
    ["logs", task.logEntries ? `(\`taskfleet logs ${shortId(task.id)}\` prints them)` : undefined],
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

function describeProgress({ completed = 0, total, message }: Progress): string {
  return `${completed}${total ? ` of ${total}` : ""}${message ? `, ${message}` : ""}`;
}

function describeSource({ path, line, firstLine = 1, lines = [] }: SourceExcerpt): string {
  const numbered = lines.map(
    (text, at) => `${firstLine + at === line ? ">" : " "}${`${firstLine + at}`.padStart(5)}  ${text}`,
  );
  return [`${path}:${line}`, ...numbered].join("\n");
}
