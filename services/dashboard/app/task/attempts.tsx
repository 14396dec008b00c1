import type { Attempt, Task } from "../../../../proto/gen/index.js";
import { now } from "../api.js";
import { Card } from "../components/card.js";
import { NodeLink } from "../components/links.js";
import { Table } from "../components/table.js";
import { formatClock, formatMs } from "../format.js";
import { isUnfinished } from "../states.js";

/** Each attempt as a bar in the task's life, so that waiting shows as the gaps. */
export function Attempts({ task: { attempts = [], state, submittedAtMs = 0, endedAtMs = 0 } }: { task: Task }) {
  if (attempts.length === 0) return null;
  const end = isUnfinished(state) ? now() : endedAtMs;
  const share = (durationMs: number) => `${(100 * durationMs) / Math.max(1, end - submittedAtMs)}%`;
  const ranMs = ({ startedAtMs = 0, endedAtMs }: Attempt) => (endedAtMs || end) - startedAtMs;
  const bar = (attempt: Attempt) => (
    <span class="bar life" aria-hidden="true">
      <span style={{ width: share((attempt.startedAtMs ?? 0) - submittedAtMs) }} />
      <i
        class={attempt.failure ? "failed" : attempt.endedAtMs ? "done" : "running"}
        style={{ width: share(ranMs(attempt)) }}
      />
    </span>
  );
  return (
    <Card title="Attempts">
      <Table
        rows={attempts}
        keyOf={({ number = 0 }) => number}
        columns={[
          { title: "#", cell: ({ number = 0 }) => number },
          { title: "Started", cell: ({ startedAtMs = 0 }) => formatClock(startedAtMs) },
          { title: "Node", cell: ({ nodeId }) => <NodeLink id={nodeId} /> },
          { title: "Ran for", kind: "number", cell: (attempt) => formatMs(ranMs(attempt)) },
          { title: "When", cell: bar },
          { title: "Outcome", kind: "prose", cell: (attempt) => <Outcome attempt={attempt} /> },
        ]}
      />
    </Card>
  );
}

function Outcome({ attempt: { failure, endedAtMs } }: { attempt: Attempt }) {
  if (!failure) return <>{endedAtMs ? "returned" : "running"}</>;
  const { thrown, message } = failure;
  return (
    <details>
      <summary class="alarm">{thrown ? `${thrown.name}: ${thrown.message}` : message}</summary>
      <pre class="value">{thrown?.stack ?? message}</pre>
    </details>
  );
}
