import { expect, test } from "vitest";
import { parse } from "yaml";
import { parseSequenceFile } from "../../../core/sequences/file.js";
import { IN, INOUT, OUT } from "./notation.js";

const YAML = `mapper: opt_comm
barrier: true
variables:
  a: 1
  log: { value: out.txt, external: true, size: 2KB }
  n: { scalar: int }
calls:
  - function: add
    args: [{ input: a }, [2, null], { value: { input: x } }, { output: b }]
  - { function: double, name: twice, duration: 2s, args: [inout: b] }
keep: [b]
`;

const plain = (value) => ({ mode: "PLAIN", value });

test.each([
  ["YAML", YAML],
  ["YAML with a BOM, CRLF and blank lines", `\uFEFF${YAML.replaceAll("\n", "\r\n\r\n")}`],
  ["YAML with CR", YAML.replaceAll("\n", "\r")],
  ["JSON", JSON.stringify(parse(YAML))],
  ["JSON with tabs", JSON.stringify(parse(YAML), null, "\t")],
])("%s is read", (_, text) => {
  expect(parseSequenceFile(text, "s")).toEqual({
    mapper: "OPT_COMM",
    barrier: true,
    keep: ["b"],
    variables: [
      { name: "a", initial: { value: 1 } },
      { name: "log", initial: { value: "out.txt" }, external: true, sizeBytes: 2048 },
      { name: "n", scalar: "int" },
    ],
    calls: [
      { function: "add", args: [IN("a"), plain([2, null]), plain({ input: "x" }), OUT("b")] },
      { function: "double", name: "twice", durationMs: 2000, args: [INOUT("b")] },
    ],
  });
});

test("a variable may have any name, and null for a value", () => {
  const { variables } = parseSequenceFile('{"variables": {"__proto__": null}, "calls": []}', "s");
  expect(variables).toEqual([{ name: "__proto__", initial: { value: null } }]);
});

test("a word without quotes is text in YAML, and refused in JSON", () => {
  const text = '{"calls": [],\n"variables": {"a": NaN}}';
  expect(parseSequenceFile(text, "s.yaml").variables).toEqual([{ name: "a", initial: { value: "NaN" } }]);
  expect(() => parseSequenceFile(text, "s.json")).toThrow('s.json:2: "NaN" is not a JSON value');
  expect(parseSequenceFile(JSON.stringify(parse(YAML)), "s.json")).toEqual(parseSequenceFile(YAML, "s.yaml"));
});

test.each([
  ['calls: [{ function: f, name: "a\\tb" }]', /^s:1: calls\[0\].name: .*no control characters/],
  ["", /^s:1: the file is empty/],
  ["calls: []\nvariables:\n  a:\n  b: 1", /^s:3: nothing follows "a"/],
  ["[]", /^s:1: expected a mapping with the keys variables, calls/],
  ["Calls: []", /unknown key "Calls". The keys here are variables, calls/],
  ["calls:\n  - function: f\n  - args: []", /^s:3: calls\[1\].function: /],
  ["calls:\n  - function: f\n    args:\n      - { in: a }", /^s:4: calls\[0\].args\[0\]: unknown key "in"/],
  ["calls: [{ function: f, args: [{ input: a, output: b }] }]", /exactly one of/],
  ["calls: [{ function: f, duration: soon }]", /calls\[0\].duration: a duration must be/],
  ["calls: []\nmapper: best", /^s:2: mapper: There is no mapper "best"/],
  ["calls: []\nbarrier: yes", /^s:2: barrier: .*boolean/],
  ["calls: []\nvariables:\n  a: 1\n  a: 2", /^s:4: the key "a" appears twice/],
  ["calls: []\nvariables: { a: { x: 1 } }", /variables.a: unknown key "x".*To pass an object/],
  ["calls: []\nvariables: { a: 9007199254740993 }", /more digits than a number holds/],
  ["calls: []\nvariables: { zip: 02139 }", /"02139" has a leading zero/],
  ["calls: []\n---\ncalls: []", /^s:2: a file holds one sequence/],
  ["calls: *missing", /not valid YAML/],
  ['{"calls": [', /^s:1: not valid YAML or JSON/],
])("%j is refused with its line and cause", (text, message) => {
  expect(() => parseSequenceFile(text, "s")).toThrow(message);
});
