import type { SourceExcerpt, Task } from "../../../../proto/gen/index.js";
import { call } from "../api.js";
import { Card } from "../components/card.js";
import { TaskLink } from "../components/links.js";
import { useLive } from "../live.js";
import { wordOf } from "../states.js";

export function FailureCard({ task: { id, state, endedAtMs, failure = {} } }: { task: Task }) {
  const { reason, message, taskId, thrown } = failure;
  const read = (signal: AbortSignal) => call("DeploymentService", "GetErrorSource", { id }, signal);
  const source = useLive(["source", id, endedAtMs], read, { everyMs: false, enabled: Boolean(thrown?.stack) });
  const [innermost, ...callers] = (thrown?.stack && source.data?.excerpts) || [];
  return (
    <Card title={wordOf(state) === "failed" ? "Error" : "Cancelled"} tone={wordOf(state)} aside={<code>{reason}</code>}>
      {taskId && taskId !== id && (
        <p>
          It began in another task: <TaskLink id={taskId} />
        </p>
      )}
      <p class="thrown">{thrown ? `${thrown.name}: ${thrown.message}` : message}</p>
      {innermost && <Excerpt excerpt={innermost} />}
      {thrown?.stack && (
        <details open={source.isFetched && !innermost}>
          <summary>Stack trace</summary>
          {callers.map((excerpt, depth) => (
            <Excerpt key={depth} excerpt={excerpt} />
          ))}
          <pre class="value">{thrown.stack}</pre>
        </details>
      )}
    </Card>
  );
}

function Excerpt({ excerpt: { path, line, firstLine = 1, lines = [] } }: { excerpt: SourceExcerpt }) {
  return (
    <figure class="source">
      <figcaption>
        {path}:{line}
      </figcaption>
      <pre>
        {lines.map((text, offset) => (
          <span key={offset} data-line={firstLine + offset} aria-current={firstLine + offset === line || undefined}>
            {text}
          </span>
        ))}
      </pre>
    </figure>
  );
}
