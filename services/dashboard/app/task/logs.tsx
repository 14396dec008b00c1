import { useLayoutEffect, useRef } from "preact/hooks";
import type { LogEntry, Task } from "../../../../proto/gen/index.js";
import { stream } from "../api.js";
import { Card } from "../components/card.js";
import { Loaded } from "../components/loaded.js";
import { formatClock, formatCount } from "../format.js";
import { useLive } from "../live.js";

const MAX_SHOWN = 1000;
const NEAR_END_PX = 30;
// oxlint-disable-next-line no-control-regex
const TERMINAL_COLORS = /\u001b\[[\d;]*m/g;

/** Reads the logs again whenever the task says that there are more. */
export function Logs({ task: { id, logEntries = 0 } }: { task: Task }) {
  const read = async (signal: AbortSignal) => {
    const entries: LogEntry[] = [];
    const cursor = Math.max(0, logEntries - MAX_SHOWN);
    for await (const page of stream("OutputService", "GetLogs", { id, cursor }, signal)) {
      entries.push(...(page.entries ?? []));
    }
    return entries;
  };
  const live = useLive(["logs", id, logEntries], read, { everyMs: false, enabled: logEntries > 0 });
  if (logEntries === 0) return null;
  const shown = live.data?.length ?? logEntries;
  return (
    <Card title="Logs" aside={shown < logEntries && `the last ${formatCount(shown)} of ${formatCount(logEntries)}`}>
      <Loaded live={live}>{(entries) => <Lines entries={entries} />}</Loaded>
    </Card>
  );
}

function Lines({ entries }: { entries: LogEntry[] }) {
  const box = useRef<HTMLDivElement>(null);
  const follows = useRef(true);
  useLayoutEffect(() => {
    if (follows.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [entries]);
  return (
    <div
      class="logs"
      role="log"
      tabIndex={0}
      ref={box}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        follows.current = scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
      }}
    >
      {entries.map(({ timeMs = 0, attempt = 0, stderr, text = "" }, position) => (
        <div key={position}>
          <span class="muted" title={`attempt ${attempt}`}>
            {formatClock(timeMs)} #{attempt}
          </span>
          <span class={stderr ? "alarm" : ""}>{text.replace(TERMINAL_COLORS, "").trimEnd()}</span>
        </div>
      ))}
    </div>
  );
}
