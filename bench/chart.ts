import { scaleLog } from "d3-scale";
import type { Row } from "./report.js";

const [WIDTH, LEFT, RIGHT, TOP, LINE] = [760, 270, 130, 44, 26];
const TICKS = [0.1, 0.5, 1, 2, 5, 10];

/** An SVG with a bar for each row's lead, to the right of 1x where taskfleet is ahead. */
export function drawChart(rows: readonly Row[]): string {
  const leads = rows.flatMap(({ title, lead }) => (lead ? [{ title, ...lead }] : []));
  const ratios = [...TICKS, ...leads.map(({ ratio }) => ratio)];
  const scale = scaleLog([Math.min(...ratios), Math.max(...ratios)], [LEFT, WIDTH - RIGHT]);
  const x = (ratio: number) => Math.round(scale(ratio));
  const bottom = TOP + LINE * leads.length;
  const text = (left: number, top: number, anchor: string, words: string) =>
    `<text x="${left}" y="${top}" text-anchor="${anchor}">${words}</text>`;
  const ticks = TICKS.flatMap((tick) => [
    `<path d="M${x(tick)} ${TOP}V${bottom}" stroke="${tick === 1 ? "#57606a" : "#d8dee4"}"/>`,
    text(x(tick), bottom + 18, "middle", `${tick}x`),
  ]);
  const bars = leads.flatMap(({ title, ratio, over }, at) => {
    const [top, from, to] = [TOP + at * LINE, x(Math.min(ratio, 1)), x(Math.max(ratio, 1))];
    return [
      text(LEFT - 12, top + 17, "end", title),
      `<path d="M${from} ${top + 5}H${to}v16H${from}z" fill="${ratio >= 1 ? "#1f6feb" : "#d1740a"}"/>`,
      text(to + 6, top + 17, "start", `${ratio.toPrecision(2)}x ${over}`),
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + 32}" font-family="sans-serif" font-size="13">`,
    "<title>taskfleet's speed beside the fastest other system</title>",
    '<rect width="100%" height="100%" fill="#fff"/>',
    text(WIDTH / 2, 24, "middle", "taskfleet's speed, as a multiple of the fastest other system's"),
    ...ticks,
    ...bars,
    "</svg>\n",
  ].join("\n");
}
