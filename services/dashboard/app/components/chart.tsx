import { useContext, useLayoutEffect, useRef } from "preact/hooks";
import UPlot from "uplot";
import type { OverviewPoint } from "../../../../proto/gen/index.js";
import { formatClock, NONE } from "../format.js";
import { color, Theme } from "../theme.js";
import { Card } from "./card.js";
import { useWidth } from "./width.js";

export interface Line {
  label: string;
  /** The name of a colour in base.css. */
  color: string;
  fill?: boolean;
  valueOf(this: void, point: OverviewPoint): number | undefined;
}

export interface ChartSpec {
  title: string;
  lines: Line[];
  format(this: void, value: number): string;
}

const HEIGHT = 130;

export function Chart({ spec, points }: { spec: ChartSpec; points: readonly OverviewPoint[] }) {
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<UPlot | null>(null);
  const width = useWidth(box);
  const theme = useContext(Theme);

  useLayoutEffect(() => {
    if (!box.current || width === 0) return;
    plot.current = new UPlot(optionsOf(spec, width), [[]], box.current);
    return () => plot.current?.destroy();
  }, [spec, width, theme]);
  useLayoutEffect(() => {
    const values = spec.lines.map(({ valueOf }) => points.map((point) => valueOf(point) ?? null));
    plot.current?.setData([points.map(({ atMs = 0 }) => atMs), ...values]);
  }, [spec, width, theme, points]);

  return (
    <Card title={spec.title}>
      <div class="chart" ref={box} />
    </Card>
  );
}

function optionsOf({ lines, format }: ChartSpec, width: number): UPlot.Options {
  const axis = { stroke: color("muted"), font: "11px system-ui, sans-serif", ticks: { show: false } };
  return {
    width,
    height: HEIGHT,
    ms: 1,
    padding: [8, 30, 0, 0],
    cursor: { y: false, drag: { x: false }, sync: { key: "overview" } },
    scales: { y: { range: (_plot, _least, most) => [0, most ? most * 1.1 : 1] } },
    axes: [
      { ...axis, size: 24, space: 90, grid: { show: false }, values: (_plot, ticks) => ticks.map(formatClock) },
      {
        ...axis,
        size: 56,
        space: 24,
        grid: { stroke: color("line"), width: 1 },
        values: (_plot, ticks) => ticks.map(format),
      },
    ],
    series: [
      { label: "", value: (plot, atMs) => formatClock(atMs ?? plot.data[0].at(-1) ?? 0) },
      ...lines.map(
        (line): UPlot.Series => ({
          label: line.label,
          stroke: color(line.color),
          fill: line.fill ? `${color(line.color)}22` : undefined,
          width: 1.5,
          points: { size: 3, space: 0, filter: (plot, series) => isolated(plot.data[series] ?? []) },
          // Away from the cursor, the legend has the latest values.
          value(plot, value, series, index) {
            const shown = index === null ? plot.data[series]?.at(-1) : value;
            return typeof shown === "number" ? format(shown) : NONE;
          },
        }),
      ),
    ],
  };
}

/** The positions of values with a gap on both sides, which no line would show. */
function isolated(values: ArrayLike<number | null | undefined>): number[] {
  const has = (at: number) => typeof values[at] === "number";
  return Array.from(values, (_value, at) => at).filter((at) => has(at) && !has(at - 1) && !has(at + 1));
}
