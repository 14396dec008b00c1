import { expect, test } from "vitest";
import { analyse } from "../../../core/sequences/analysis.js";
import { toDot, toMermaid } from "../../../core/sequences/diagrams.js";
import { planOf } from "../../../core/sequences/plan.js";
import { call, IN, OUT } from "./notation.js";

const calls = [call(OUT("x")), { ...call(IN("x")), name: 'a "b"\n<i>\\&' }, call(OUT("x"))];
const plan = planOf(analyse({ variables: [], calls }), "ROUND_ROBIN", { nodes: ["n1"] });

test("Mermaid shows levels, nodes and kinds, and users' text stays text", () => {
  expect(toMermaid(plan)).toBe(`flowchart TD
  subgraph level0 ["level 0"]
    c0["0 f<br>on n1"]
    c2["2 f"]
  end
  subgraph level1 ["level 1"]
    c1["1 a #34;b#34; #60;i#62;#92;#38;"]
  end
  c0 -->|"RAW x"| c1
  c0 -.->|"WAW x"| c2
  c1 -.->|"WAR x"| c2
`);
});

test("DOT shows the same", () => {
  expect(toDot(plan)).toBe(String.raw`digraph sequence {
  node [shape=box];
  { rank=same;
    c0 [label="0 f\non n1"];
    c2 [label="2 f"];
  }
  { rank=same;
    c1 [label="1 a \"b\" <i>\\&amp;"];
  }
  c0 -> c1 [label="RAW x"];
  c0 -> c2 [label="WAW x", style=dashed, constraint=false];
  c1 -> c2 [label="WAR x", style=dashed, constraint=false];
}
`);
});
