import { Graph, layout } from "@dagrejs/dagre";
import type { Folded } from "./stages.js";

export const BOX = { width: 168, height: 62 };

interface Point {
  x: number;
  y: number;
}

export interface Layout {
  width: number;
  height: number;
  /** The top left corner of each stage's box, and the SVG path of each link, in their order. */
  corners: Point[];
  paths: string[];
}

export function layOut({ stages, links }: Folded): Layout {
  const graph = new Graph();
  graph.setGraph({ rankdir: "LR", nodesep: 16, ranksep: 44, marginx: 20, marginy: 20 });
  // Positions stand for the keys, which are users' text and would become the names of properties.
  const positions = new Map(stages.map(({ key }, position) => [key, String(position)]));
  const boxes = stages.map(() => ({ ...BOX, x: 0, y: 0 }));
  const lines = links.map(() => ({ points: [] as Point[] }));
  boxes.forEach((box, position) => graph.setNode(String(position), box));
  links.forEach(({ from, to }, at) => graph.setEdge(positions.get(from) ?? "", positions.get(to) ?? "", lines[at]));
  layout(graph);

  const { width = 0, height = 0 } = graph.graph() as { width?: number; height?: number };
  const paths = links.map(({ from, to }, at) => {
    const [start = { x: 0, y: 0 }, end = start] = [from, to].map((key) => boxes[Number(positions.get(key))]);
    const side = (Math.sign(end.x - start.x) * BOX.width) / 2;
    // Of dagre's points, every other one is a place kept clear in a column that the link passes through.
    const through = (lines[at]?.points ?? []).slice(1, -1).filter((_point, index) => index % 2 === 1);
    const passes = through.flatMap(({ x, y }) => [
      { x: x - side, y },
      { x: x + side, y },
    ]);
    return curve([{ x: start.x + side, y: start.y }, ...passes, { x: end.x - side, y: end.y }]);
  });
  return { width, height, paths, corners: boxes.map(({ x, y }) => ({ x: x - BOX.width / 2, y: y - BOX.height / 2 })) };
}

function curve(points: Point[]): string {
  const steps = points.map(({ x, y }, at) => {
    const before = points[at - 1];
    return before ? `C${(before.x + x) / 2},${before.y} ${(before.x + x) / 2},${y} ${x},${y}` : `M${x},${y}`;
  });
  return steps.join("");
}
