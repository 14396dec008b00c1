import { shortId } from "../components/links.js";
import { StateBar } from "../components/state-bar.js";
import { runTimeOf } from "../components/task-table.js";
import { formatCount, formatMs } from "../format.js";
import { countStates, wordOf } from "../states.js";
import type { Stage } from "./stages.js";

export function StageBox({ stage: { title, tasks } }: { stage: Stage }) {
  const counts = countStates(tasks);
  const single = tasks.length === 1 ? tasks[0] : undefined;
  const ranMs = single && runTimeOf(single);
  return (
    <>
      <strong title={title}>{title}</strong>
      <StateBar counts={counts} />
      {single ? (
        <small>
          <span class={counts.failed ? "alarm" : ""}>
            {wordOf(single.state)} {ranMs !== undefined && formatMs(ranMs)}
          </span>
          <code>{shortId(single.id)}</code>
        </small>
      ) : (
        <small>
          <span>
            {formatCount(counts.done)} / {formatCount(tasks.length)}
          </span>
          {counts.failed ? <span class="alarm">{formatCount(counts.failed)} failed</span> : null}
        </small>
      )}
    </>
  );
}
