import fc from "fast-check";
import { expect, test } from "vitest";
import { analyse } from "../../../core/sequences/analysis.js";
import { compile } from "../../../core/sequences/compile.js";
import { mapCalls } from "../../../core/sequences/mappers.js";
import { durationRanks } from "../../../core/sequences/ranks.js";
import { call, fleetOf, IN, OUT, randomSequence, runInOrder } from "./notation.js";

function build(sequence) {
  const analysis = analyse(sequence);
  const { nodes } = mapCalls(analysis, sequence.mapper ?? "AGENT", fleetOf(3));
  const compiled = compile(analysis, { nodes, ranks: durationRanks(analysis, fleetOf(3)), barrier: sequence.barrier });
  const writers = (task) => (task.inputs ?? []).map((input) => input.version?.writer).filter((w) => w !== undefined);
  const waits = compiled.tasks.map((task) => [...task.after, ...writers(task).map((w) => compiled.taskOfCall[w])]);
  return { analysis, ...compiled, waits };
}

/** For each task, all that must be done before it starts. */
function ancestors(waits) {
  const all = [];
  for (const direct of waits) all.push(new Set(direct.flatMap((task) => [task, ...all[task]])));
  return all;
}

test("in any order that the tasks allow, a sequence gives the values of running it in order", () => {
  fc.assert(
    fc.property(randomSequence, fc.infiniteStream(fc.nat()), (sequence, choices) => {
      const terms = new Map();
      const intern = (term) => terms.get(term) ?? terms.set(term, `#${terms.size}`).get(term);
      const external = new Set(sequence.variables.filter((each) => each.external).map((each) => each.name));
      // A call's outputs depend on its inputs, and on who last wrote the outside things that it touches.
      const applyIn = (world) => (index, inputs, count) => {
        const touched = sequence.calls[index].args.filter((each) => external.has(each.variable));
        const seen = touched.map((each) => world.get(each.variable));
        for (const each of touched) if (each.mode !== "IN") world.set(each.variable, index);
        return Array.from({ length: count }, (_, place) => intern(JSON.stringify([index, place, inputs, seen])));
      };

      const { analysis, tasks, waits } = build(sequence);
      const apply = applyIn(new Map());
      const outputs = new Map();
      const read = ({ writer, output, variable }) =>
        writer === undefined ? variable.initial.value : outputs.get(writer)[output];
      const done = new Set();
      while (done.size < tasks.length) {
        const ready = [...tasks.keys()].filter((task) => !done.has(task) && waits[task].every((w) => done.has(w)));
        const next = ready[choices.next().value % ready.length];
        const { kind, index, inputs, step } = tasks[next];
        if (kind === "call") {
          const values = inputs.map((input) => (input.version ? read(input.version) : input.value));
          outputs.set(index, apply(index, values, step.writes.length));
        }
        done.add(next);
      }
      const results = Object.fromEntries(analysis.results.map((version) => [version.variable.name, read(version)]));
      expect(results).toEqual(runInOrder(sequence, applyIn(new Map())));
    }),
    { seed: 5, numRuns: 1000 },
  );
});

test("every pair that must be ordered is, and the last tasks cover all the others", () => {
  fc.assert(
    fc.property(randomSequence, (sequence) => {
      const { analysis, taskOfCall, waits, last } = build(sequence);
      const before = ancestors(waits);
      const traits = Object.fromEntries(sequence.variables.map((each) => [each.name, each]));
      const uses = sequence.calls.map(({ args }) => args.filter((each) => each.variable));
      const clash = (a, b) => {
        const [one, other] = [traits[a.variable], traits[b.variable]];
        const shared =
          (one === other && one.external) || (sequence.conservative && one.scalar && one.scalar === other.scalar);
        return shared && (a.mode !== "IN" || b.mode !== "IN");
      };
      const unordered = [];
      for (const [i, first] of analysis.steps.entries()) {
        for (const [j, second] of analysis.steps.entries()) {
          const conflict = i < j && uses[i].some((a) => uses[j].some((b) => clash(a, b)));
          const must = conflict || (sequence.barrier && first.level < second.level);
          if (must && !before[taskOfCall[j]].has(taskOfCall[i])) unordered.push([i, j]);
        }
      }
      expect(unordered).toEqual([]);
      expect(new Set(last.flatMap((task) => [task, ...before[task]])).size).toBe(waits.length);
    }),
    { seed: 6, numRuns: 500 },
  );
});

test("without a barrier, a call waits for its own inputs only", () => {
  const calls = [call(OUT("a")), call(OUT("b")), call(IN("a"), OUT("b"))];
  expect(build({ variables: [], calls }).waits).toEqual([[], [], [0]]);
  expect(build({ variables: [], calls, barrier: true }).waits).toEqual([[], [], [1, 0]]);
});

test.each([{ barrier: true }, { conservative: true }])("%o adds edges in proportion to the calls", (mode) => {
  const names = Array.from({ length: 2000 }, (_, index) => `v${index}`);
  const variables = names.map((name) => ({ name, scalar: "int" }));
  const calls = [OUT, IN, OUT].flatMap((use) => names.map((name) => call(use(name))));
  const { waits, tasks } = build({ variables, calls, ...mode });
  expect(waits.flat().length).toBeLessThan(2 * calls.length);
  expect(tasks.length).toBeLessThanOrEqual(calls.length + 1);
});
