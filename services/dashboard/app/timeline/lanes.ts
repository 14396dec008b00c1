import type { ExecutorTimeline, TimelineSpan } from "../../../../proto/gen/index.js";

/** A row of the timeline. An executor that ran tasks at once has several. */
export interface Lane {
  executor: ExecutorTimeline;
  isFirst: boolean;
  spans: TimelineSpan[];
}

/** Past this many, spans are drawn over each other. */
const MAX_LANES_EACH = 4;

export function lanesOf(executors: readonly ExecutorTimeline[]): Lane[] {
  return executors.flatMap((executor) => {
    const lanes: Lane[] = [];
    for (const span of executor.spans ?? []) {
      const free = lanes.find(({ spans }) => (spans.at(-1)?.endedAtMs ?? 0) <= (span.startedAtMs ?? 0) + 1);
      const lane = free ?? lanes[MAX_LANES_EACH - 1];
      if (lane) lane.spans.push(span);
      else lanes.push({ executor, isFirst: lanes.length === 0, spans: [span] });
    }
    return lanes;
  });
}

export function lengthOf({ startedAtMs = 0, endedAtMs = 0 }: TimelineSpan): number {
  return endedAtMs - startedAtMs;
}
