import { checkLimit } from "../../../core/limits.js";
import type {
  ExecutorTimeline,
  GetTimelineRequest,
  GetTimelineResponse,
  TimelineSpan,
} from "../../../proto/gen/index.js";
import { redisNow } from "../../store/clock.js";
import type { NamespaceStore } from "../../store/namespace-store.js";
import { busyNodes, endedSpans, runningSpans, type SpanBlock } from "../../store/statistics.js";

const DEFAULT_WINDOW_MS = 60_000;
const LONGEST_WINDOW_MS = 3_600_000;
const MOST_NODES = 200;
const MOST_SPANS = 10_000;

export async function getTimeline(store: NamespaceStore, request: GetTimelineRequest): Promise<GetTimelineResponse> {
  const windowMs = request.windowMs || DEFAULT_WINDOW_MS;
  checkLimit(windowMs, LONGEST_WINDOW_MS, "Milliseconds in the window");
  const nowMs = await redisNow(store);
  const sinceMs = nowMs - windowMs;
  const busy = request.nodeId ? [request.nodeId.toLowerCase()] : await busyNodes(store, sinceMs, MOST_NODES + 1);
  const nodes = busy.slice(0, MOST_NODES).sort();
  const share = Math.floor(MOST_SPANS / nodes.length);
  const timelines = await Promise.all(nodes.map((node) => readNode(store, node, sinceMs, share)));
  return {
    nowMs,
    executors: timelines.flatMap(({ executors }) => executors),
    truncated: busy.length > MOST_NODES || timelines.some(({ truncated }) => truncated),
  };
}

async function readNode(store: NamespaceStore, nodeId: string, sinceMs: number, most: number) {
  const byPid = new Map<number, TimelineSpan[]>();
  let count = 0;
  const add = ({ at, sentAtMs, spans }: SpanBlock, running: boolean) => {
    for (const [pid, name, start, end, attempts, failed, taskId] of spans.reverse()) {
      if (++count > most) return;
      const [startedAtMs, endedAtMs] = [start + at - sentAtMs, end + at - sentAtMs];
      const lane = byPid.get(pid) ?? [];
      lane.push({ function: name, startedAtMs, endedAtMs, attempts, failed, taskId, running });
      byPid.set(pid, lane);
    }
  };
  const running = await runningSpans(store, nodeId);
  if (running) add(running, true);
  for await (const block of endedSpans(store, nodeId, sinceMs)) {
    // A later heartbeat would end spans that have just been added as running.
    if (block.at <= (running?.at ?? block.at)) add(block, false);
    if (count > most) break;
  }
  const executors = [...byPid]
    .sort(([a], [b]) => a - b)
    .map(([pid, spans]): ExecutorTimeline => {
      return { nodeId, pid, spans: spans.sort((a, b) => (a.startedAtMs ?? 0) - (b.startedAtMs ?? 0)) };
    });
  return { executors, truncated: count > most };
}
