import { type ComponentChildren, Fragment } from "preact";
import type { Task } from "../../../../proto/gen/index.js";
import { now } from "../api.js";
import { Card } from "../components/card.js";
import { FunctionLink, NodeLink, shortId, TaskLink, VersionLink } from "../components/links.js";
import { Moment } from "../components/moment.js";
import { describeOptions } from "../components/options.js";
import { formatCount, formatMs } from "../format.js";
import { useRpc } from "../live.js";
import { href } from "../route.js";
import { useSettings } from "../settings.js";
import { isUnfinished } from "../states.js";

export function Facts({ task }: { task: Task }) {
  const { id, spec = {}, state, nodeId, version, submittedAtMs = 0, endedAtMs = 0, items, traceparent } = task;
  const firstStart = task.attempts?.find(({ number }) => !number)?.startedAtMs;
  const groupId = spec.options?.groupId;
  const facts: [string, ComponentChildren][] = [
    ["ID", <code class="whole">{id}</code>],
    ["Function", <FunctionLink name={spec.function} />],
    ["Key", spec.key],
    ["Actor", spec.actorId && <TaskLink id={spec.actorId} />],
    ["Parent", <Parent id={task.parentId} />],
    ["Submitted", <Moment atMs={submittedAtMs} />],
    ["Waited", firstStart && formatMs(firstStart - submittedAtMs)],
    ["In all", formatMs((isUnfinished(state) ? now() : endedAtMs) - submittedAtMs)],
    ["Yielded", items && `${formatCount(items)} items`],
    ["Node", nodeId && <NodeLink id={nodeId} />],
    ["Group", groupId && <a href={href("groups")}>{shortId(groupId)}</a>],
    ["Deployment", version && <VersionLink version={version} />],
    ["Options", describeOptions(spec.options).join(" · ")],
    ["Trace", traceparent && <Trace traceparent={traceparent} />],
  ];
  return (
    <Card title="Details">
      <dl class="facts">
        {facts
          .filter(([, value]) => value)
          .map(([name, value]) => (
            <Fragment key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </Fragment>
          ))}
      </dl>
    </Card>
  );
}

/** A parent is a task or a client, and only a task has a page. */
function Parent({ id }: { id: string | undefined }) {
  const { data } = useRpc("TaskService", "GetTask", { id }, { everyMs: false });
  return (
    <>
      {data?.task ? <TaskLink id={id} /> : <code title={id}>{shortId(id)}</code>} ·{" "}
      <a href={href("tasks", { parent: id })}>siblings</a>
    </>
  );
}

function Trace({ traceparent }: { traceparent: string }) {
  const { traceUrl } = useSettings();
  const [, traceId = "", spanId = "", flags = ""] = traceparent.split("-").map(encodeURIComponent);
  if (Number.parseInt(flags, 16) % 2 === 0) return <span class="muted">not sampled</span>;
  if (!traceUrl) {
    return (
      <code class="whole" title="Start the gateway with --trace-url to make this a link.">
        {traceId}
      </code>
    );
  }
  return (
    <a href={traceUrl.replaceAll("{traceId}", traceId).replaceAll("{spanId}", spanId)} target="_blank" rel="noreferrer">
      Open the trace
    </a>
  );
}
