import { select } from "d3-selection";
import { type D3ZoomEvent, zoom, zoomIdentity } from "d3-zoom";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { useWidth } from "../components/width.js";
import { StageBox } from "./box.js";
import { BOX, layOut } from "./layout.js";
import type { Folded } from "./stages.js";

/** Below this, labels cannot be read, so a first view shows a part of the graph rather than all. */
const LEAST_FIRST_SCALE = 0.6;
const HEIGHT = { least: 200, most: 520 };

interface Props {
  graph: Folded;
  selected: string | undefined;
  onSelect(this: void, key: string): void;
}

export function Drawing({ graph, selected, onSelect }: Props) {
  const frame = useRef<HTMLDivElement>(null);
  const sheet = useRef<HTMLDivElement>(null);
  const width = useWidth(frame);
  // States change at every poll, and the shape seldom.
  const shape = JSON.stringify([graph.stages.map(({ key }) => key), graph.links]);
  const layout = useMemo(() => layOut(graph), [shape]);
  const height = Math.min(HEIGHT.most, Math.max(HEIGHT.least, layout.height + 60));

  const zooming = useMemo(
    () =>
      zoom<HTMLDivElement, unknown>()
        .scaleExtent([0.02, 2])
        .on("zoom", ({ transform: { x, y, k } }: D3ZoomEvent<HTMLDivElement, unknown>) => {
          sheet.current?.style.setProperty("transform", `translate(${x}px, ${y}px) scale(${k})`);
        }),
    [],
  );
  const surface = () => select(frame.current as HTMLDivElement);
  const fit = (leastScale: number) => {
    const scale = Math.max(leastScale, Math.min(1, width / layout.width, height / layout.height));
    const focus = layout.corners[graph.stages.findIndex(({ key }) => key === selected)] ?? { x: 0, y: 0 };
    const offset = (room: number, size: number, wanted: number) =>
      size * scale <= room
        ? (room - size * scale) / 2
        : Math.min(0, Math.max(room - size * scale, room / 2 - wanted * scale));
    const [x, y] = [offset(width, layout.width, focus.x + BOX.width / 2), offset(height, layout.height, focus.y)];
    zooming.transform(surface(), zoomIdentity.translate(x, y).scale(scale));
  };
  useLayoutEffect(() => void surface().call(zooming).on("dblclick.zoom", null), []);
  useLayoutEffect(() => fit(LEAST_FIRST_SCALE), [layout.width, layout.height, width]);

  return (
    <div class="drawing">
      <div class="frame" ref={frame} style={{ height: `${height}px` }}>
        <div class="sheet" ref={sheet}>
          <svg width={layout.width} height={layout.height} aria-hidden="true">
            <marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="5" markerHeight="5" orient="auto">
              <path d="M0,0L8,4L0,8z" />
            </marker>
            {graph.links.map(({ from, to, isChild }, at) => (
              <path
                key={at}
                d={layout.paths[at]}
                class={`link ${isChild ? "child" : ""} ${from === selected || to === selected ? "near" : ""}`}
              />
            ))}
          </svg>
          {graph.stages.map((stage, at) => {
            const { x = 0, y = 0 } = layout.corners[at] ?? {};
            return (
              <button
                key={stage.key}
                type="button"
                class="box"
                aria-pressed={stage.key === selected}
                style={{ left: `${x}px`, top: `${y}px`, width: `${BOX.width}px`, height: `${BOX.height}px` }}
                onClick={() => onSelect(stage.key)}
                onKeyUp={({ key }) => key === "Tab" && zooming.translateTo(surface(), x + BOX.width / 2, y)}
              >
                <StageBox stage={stage} />
              </button>
            );
          })}
        </div>
      </div>
      <div class="choice" role="group" aria-label="Zoom">
        <button type="button" aria-label="Zoom out" onClick={() => zooming.scaleBy(surface(), 1 / 1.4)}>
          −
        </button>
        <button type="button" aria-label="Zoom in" onClick={() => zooming.scaleBy(surface(), 1.4)}>
          +
        </button>
        <button type="button" onClick={() => fit(0)}>
          Fit
        </button>
      </div>
    </div>
  );
}
