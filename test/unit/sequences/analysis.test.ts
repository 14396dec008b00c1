import { describe, expect, test } from "vitest";
import { analyse } from "../../../core/sequences/analysis.js";
import { call, given, IN, INOUT, OUT } from "./notation.js";

const edgesOf = (sequence) => analyse(sequence).edges.map((e) => `${e.from}${e.waits ? ">" : "~"}${e.to} ${e.kind}`);
const levelsOf = (sequence) => analyse(sequence).steps.map((step) => step.level);
const resultsOf = (sequence) => analyse(sequence).results.map((each) => [each.variable.name, each.writer]);

describe("dependencies", () => {
  test.each([
    ["IN", "IN", undefined],
    ["IN", "INOUT", "WAR"],
    ["IN", "OUT", "WAR"],
    ["INOUT", "IN", "RAW"],
    ["INOUT", "INOUT", "RAW"],
    ["INOUT", "OUT", "WAW"],
    ["OUT", "IN", "RAW"],
    ["OUT", "INOUT", "RAW"],
    ["OUT", "OUT", "WAW"],
  ])("%s then %s is %s, and waits if it is RAW or the variable is external", (earlier, later, kind) => {
    const calls = [call({ mode: earlier, variable: "x" }), call({ mode: later, variable: "x" })];
    for (const external of [false, true]) {
      expect(analyse({ variables: [given("x", { external })], calls }).edges).toEqual(
        kind ? [{ from: 0, to: 1, kind, variable: "x", waits: external || kind === "RAW" }] : [],
      );
    }
  });

  test("a reader's source is the last earlier writer, and a writer follows only the readers since", () => {
    const calls = [call(OUT("x")), call(IN("x")), call(OUT("x")), call(IN("x"), IN("x")), call(OUT("x"), IN("x"))];
    expect(edgesOf({ variables: [], calls })).toEqual([
      "0>1 RAW",
      "0~2 WAW",
      "1~2 WAR",
      "2>3 RAW",
      "2>4 RAW",
      "3~4 WAR",
    ]);
  });

  test("a level is one more than the deepest predecessor's", () => {
    const calls = [
      call(OUT("A")),
      call(IN("A"), OUT("B")),
      call(IN("B"), OUT("C")),
      call(OUT("D")),
      call(IN("D"), OUT("E")),
    ];
    expect(levelsOf({ variables: [], calls })).toEqual([0, 1, 2, 0, 1]);
    expect(analyse({ variables: [], calls }).levels).toEqual([[0, 3], [1, 4], [2]]);
  });

  test("reusing a variable costs no parallelism, unless it is external", () => {
    const calls = [call(OUT("t")), call(IN("t")), call(OUT("t")), call(IN("t"))];
    expect(levelsOf({ variables: [], calls })).toEqual([0, 1, 0, 1]);
    expect(levelsOf({ variables: [{ name: "t", external: true }], calls })).toEqual([0, 1, 2, 3]);
  });

  test("only conservative mode orders different scalars, and only of one type", () => {
    const variables = [given("i", { scalar: "int" }), given("j", { scalar: "int" }), given("x", { scalar: "float" })];
    const calls = [call(IN("i")), call(IN("i")), call(OUT("j")), call(INOUT("x")), call(OUT("m")), call(IN("i"))];
    expect(edgesOf({ variables, calls })).toEqual([]);
    expect(edgesOf({ variables, calls, conservative: true })).toEqual(["0>2 SCALAR", "1>2 SCALAR", "2>5 SCALAR"]);
  });
});

describe("results", () => {
  const variables = [given("a"), given("unused")];
  const calls = [call(IN("a"), OUT("b")), call(IN("b"), OUT("c")), call(INOUT("c")), call(OUT("d")), call(OUT("d"))];

  test("without keep, the final values that no later call reads", () => {
    expect(resultsOf({ variables, calls })).toEqual([
      ["c", 2],
      ["d", 4],
    ]);
  });

  test("with keep, exactly those variables", () => {
    expect(resultsOf({ variables, calls, keep: ["b", "a", "b"] })).toEqual([
      ["b", 0],
      ["a", undefined],
    ]);
    expect(resultsOf({ variables, calls, keep: [] })).toEqual([]);
  });

  test("an empty sequence has nothing", () => {
    expect(analyse({ variables, calls: [] })).toEqual({ steps: [], edges: [], levels: [], results: [] });
  });
});

test.each([
  [{ calls: [call(OUT("total")), call(IN("totl"))] }, /^calls\[1\] \(f\) reads "totl".* Did you mean "total"\?$/],
  [{ calls: [{ ...call(INOUT("x")), name: "first" }] }, /^calls\[0\] "first" \(f\) reads "x", which has no value yet/],
  [{ calls: [call(OUT("x"), IN("x"))] }, /calls\[0\] \(f\) reads "x"/],
  [{ calls: [call(OUT("x"), OUT("x"))] }, /calls\[0\] \(f\) writes "x" twice/],
  [{ calls: [call(OUT("sum"))], keep: ["sun"] }, /Cannot keep "sun".* Did you mean "sum"/],
  [{ variables: [{ name: "x" }], keep: ["x"] }, /Cannot keep "x": it has no initial value/],
  [{ variables: [given("x"), given("x")] }, /"x" is declared twice/],
  [{ calls: [call(OUT(""))] }, /needs a name/],
])("bad sequence %# is refused with its cause", (sequence, message) => {
  expect(() => analyse({ variables: [], calls: [], ...sequence })).toThrow(message);
});
