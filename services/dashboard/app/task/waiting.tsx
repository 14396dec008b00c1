import type { Task } from "../../../../proto/gen/index.js";
import { StateBadge } from "../components/badge.js";
import { Card } from "../components/card.js";
import { TaskLink } from "../components/links.js";
import { Meter } from "../components/meter.js";
import { formatCount } from "../format.js";
import { wordOf } from "../states.js";

/** What an unfinished task is doing, and the chain of tasks that hold it up. */
export function WaitingCard({ task: { state, waiting = {}, progress }, causes }: { task: Task; causes: Task[] }) {
  const { completed = 0, total = 0, message = "" } = progress ?? {};
  const title = wordOf(state) === "running" && waiting.reason !== "ARGUMENTS" ? "What it is doing" : "Why it waits";
  return (
    <Card title={title} tone={wordOf(state)} aside={<code>{waiting.reason}</code>}>
      <p>{waiting.message}</p>
      {progress && (
        <p>
          <Meter
            used={completed}
            total={total}
            label={`${formatCount(completed)}${total ? ` of ${formatCount(total)}` : ""}${message && ` · ${message}`}`}
          />
        </p>
      )}
      {causes.length > 0 && (
        <ol class="causes">
          {causes.map((cause, position) => (
            <li key={cause.id}>
              <strong>{position === causes.length - 1 ? "Root cause" : "Held up by"}</strong> <TaskLink id={cause.id} />{" "}
              <StateBadge state={cause.state} /> <code>{cause.summary}</code>
              <div class="muted">{cause.waiting?.message}</div>
            </li>
          ))}
        </ol>
      )}
    </Card>
  );
}
