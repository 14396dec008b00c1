import fc from "fast-check";
import { MAPPERS } from "../../../core/sequences/sequence.js";

export const IN = (variable) => ({ mode: "IN", variable });
export const OUT = (variable) => ({ mode: "OUT", variable });
export const INOUT = (variable) => ({ mode: "INOUT", variable });
export const call = (...args) => ({ function: "f", args });
export const given = (name, traits = {}) => ({ name, initial: { value: name }, ...traits });

export function fleetOf(count, { slots = 1, measured = {} } = {}) {
  const nodes = Array.from({ length: count }, (_, index) => ({ id: String(index), slots }));
  return { nodes, measured: new Map(Object.entries(measured)), sizeOf: () => undefined };
}

const NAMES = ["a", "b", "c", "d", "e", "f"];

/** Valid sequences on a few variables, so that every kind of dependency is common. */
export const randomSequence = fc
  .record({
    variables: fc.tuple(
      ...NAMES.map((name) =>
        fc.record({
          name: fc.constant(name),
          initial: fc.constantFrom(undefined, { value: name }),
          external: fc.boolean(),
          scalar: fc.constantFrom(undefined, "int", "float"),
          sizeBytes: fc.option(fc.nat(5_000_000), { nil: undefined }),
        }),
      ),
    ),
    calls: fc.array(
      fc.record({
        durationMs: fc.option(fc.nat(50), { nil: undefined }),
        args: fc.array(
          fc.oneof(
            { weight: 1, arbitrary: fc.record({ mode: fc.constant("PLAIN"), value: fc.nat(9) }) },
            {
              weight: 5,
              arbitrary: fc.record({
                mode: fc.constantFrom("IN", "IN", "OUT", "INOUT"),
                variable: fc.constantFrom(...NAMES),
              }),
            },
          ),
          { maxLength: 4 },
        ),
      }),
      { maxLength: 25, size: "max" },
    ),
    keep: fc.option(fc.subarray(NAMES), { nil: undefined }),
    mapper: fc.constantFrom(...MAPPERS),
    conservative: fc.boolean(),
    barrier: fc.boolean(),
  })
  .map((sequence) => {
    const valued = new Set(sequence.variables.filter((each) => each.initial).map((each) => each.name));
    const calls = sequence.calls.map(({ args, durationMs }) => {
      const written = new Set();
      const legal = args.filter(({ mode, variable }) => {
        if (mode === "PLAIN") return true;
        if (mode !== "OUT" && !valued.has(variable)) return false;
        return mode === "IN" || (!written.has(variable) && written.add(variable));
      });
      for (const name of written) valued.add(name);
      return { function: "f", args: legal, durationMs };
    });
    return { ...sequence, calls, keep: sequence.keep?.filter((name) => valued.has(name)) };
  });

/** What a sequence must return: its calls run one by one. `apply(index, inputs, count)` gives a call's outputs. */
export function runInOrder({ variables, calls, keep }, apply) {
  const values = new Map(variables.filter((each) => each.initial).map((each) => [each.name, each.initial.value]));
  const unread = new Set();
  for (const [index, { args }] of calls.entries()) {
    const read = args.filter(({ mode }) => mode !== "OUT");
    const written = args.filter(({ mode }) => mode === "OUT" || mode === "INOUT");
    const inputs = read.map((each) => (each.mode === "PLAIN" ? each.value : values.get(each.variable)));
    const outputs = apply(index, inputs, written.length);
    for (const { variable } of read) unread.delete(variable);
    for (const [place, { variable }] of written.entries()) {
      values.set(variable, outputs[place]);
      unread.add(variable);
    }
  }
  return Object.fromEntries([...(keep ?? unread)].map((name) => [name, values.get(name)]));
}
