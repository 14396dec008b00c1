import { type ScaleTime, scaleTime } from "d3-scale";
import { useContext, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { ExecutorTimeline, TimelineSpan } from "../../../../proto/gen/index.js";
import { shortId } from "../components/links.js";
import { useWidth } from "../components/width.js";
import { formatClock, formatMs, plural } from "../format.js";
import { go } from "../route.js";
import { color, Theme } from "../theme.js";
import { colorOfFunction } from "./function-colors.js";
import { type Lane, lanesOf, lengthOf } from "./lanes.js";

const LABEL_PX = 150;
const AXIS_PX = 24;
const LANE_PX = { least: 3, most: 26, labelled: 14 };
const FULL_HEIGHT_PX = 1400;
const REACH_PX = 2;

interface Props {
  executors: readonly ExecutorTimeline[];
  fromMs: number;
  toMs: number;
}

/** A canvas, since there may be 10,000 spans. */
export function Strip({ executors, fromMs, toMs }: Props) {
  const frame = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const [pointed, setPointed] = useState<{ span: TimelineSpan; x: number; y: number } | undefined>(undefined);
  const theme = useContext(Theme);
  const width = useWidth(frame);
  const lanes = useMemo(() => lanesOf(executors), [executors]);
  const lanePx = Math.max(LANE_PX.least, Math.min(LANE_PX.most, Math.floor(FULL_HEIGHT_PX / lanes.length)));
  const height = AXIS_PX + lanes.length * lanePx;
  const scale = scaleTime([fromMs, toMs], [LABEL_PX, width]).clamp(true);

  useLayoutEffect(() => {
    const pen = canvas.current?.getContext("2d");
    if (!pen || width === 0) return;
    Object.assign(pen.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    pen.scale(devicePixelRatio, devicePixelRatio);
    draw(pen, lanes, lanePx, scale);
  }, [lanes, width, theme, fromMs, toMs]);

  const point = ({ offsetX: x, offsetY: y }: MouseEvent) => {
    const span = lanes[Math.floor((y - AXIS_PX) / lanePx)]?.spans.findLast(
      ({ startedAtMs = 0, endedAtMs = 0 }) => scale(startedAtMs) - REACH_PX <= x && x <= scale(endedAtMs) + REACH_PX,
    );
    setPointed(span && { span, x: Math.min(x, width - 260), y });
  };
  return (
    <div class="strip" ref={frame}>
      <canvas
        ref={canvas}
        role="img"
        aria-label={`What ${plural(executors.length, "executor")} ran. The table below lists the longest attempts.`}
        style={{ height: `${height}px`, cursor: pointed ? "pointer" : "default" }}
        onMouseMove={point}
        onMouseLeave={() => setPointed(undefined)}
        onClick={() => pointed && go("task", { id: pointed.span.taskId })}
      />
      {pointed && (
        <div class="tooltip" style={{ left: `${pointed.x}px`, top: `${pointed.y + 16}px` }}>
          <strong>{pointed.span.function}</strong> {plural(pointed.span.attempts, "attempt")},{" "}
          {formatMs(lengthOf(pointed.span))}
          {pointed.span.running && " so far"}
          {pointed.span.failed ? <span class="alarm">, {pointed.span.failed} failed</span> : null}
        </div>
      )}
    </div>
  );
}

function draw(pen: CanvasRenderingContext2D, lanes: Lane[], lanePx: number, scale: ScaleTime<number, number>): void {
  const [muted, line, failed] = [color("muted"), color("line"), color("failed")];
  const [, width = 0] = scale.range();
  const box = (fill: string, ...place: [number, number, number, number]) => {
    pen.fillStyle = fill;
    pen.fillRect(...place);
  };
  const write = (fill: string, text: string, x: number, y: number) => {
    pen.fillStyle = fill;
    pen.fillText(text, x, y);
  };
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  for (const tick of scale.ticks(width / 160)) {
    box(line, Math.round(scale(tick)), 4, 1, AXIS_PX + lanes.length * lanePx);
    if (scale(tick) < width - 56) write(muted, formatClock(tick.getTime()), scale(tick) + 5, 11);
  }
  const gap = lanePx >= LANE_PX.labelled ? 3 : 0.5;
  lanes.forEach(({ executor, isFirst, spans }, row) => {
    const top = AXIS_PX + row * lanePx;
    const middle = top + lanePx / 2 + 1;
    if (isFirst && lanePx >= LANE_PX.labelled) {
      box(line, 0, top, width, 1);
      write(muted, `${shortId(executor.nodeId)} · pid ${executor.pid}`, 0, middle);
    }
    for (const span of spans) {
      const left = scale(span.startedAtMs ?? 0);
      const length = Math.max(1, scale(span.endedAtMs ?? 0) - left - 0.5);
      const name = span.function ?? "";
      box(
        span.failed === span.attempts ? failed : colorOfFunction(name),
        left,
        top + gap,
        length,
        lanePx - 2 * gap + 1,
      );
      if (span.failed) box(failed, left, top + gap, Math.max(2, length), lanePx / 4);
      const fits = lanePx >= LANE_PX.labelled && length > 30 && pen.measureText(name).width < length - 10;
      if (fits) write("#0b1020", name, left + 5, middle);
    }
  });
}
