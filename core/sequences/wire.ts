// Sequences and plans, to and from their proto messages.
import type * as Wire from "../../proto/gen/index.js";
import { invalid } from "../errors.js";
import { checkLimit, LIMITS } from "../limits.js";
import type { EdgeKind } from "./analysis.js";
import type { Plan } from "./plan.js";
import { type Argument, type Call, describeCall, parseMapper, type Sequence, type Variable } from "./sequence.js";

export function sequenceFromWire({ variables = [], calls = [], ...rest }: Wire.Sequence = {}): Sequence<Wire.Value> {
  checkLimit(calls.length, LIMITS.tasksPerRequest, "Calls in one sequence");
  return {
    variables: variables.map(variableFromWire),
    calls: calls.map(callFromWire),
    keep: rest.keep ? (rest.keep.names ?? []) : undefined,
    mapper: rest.mapper ? parseMapper(rest.mapper) : undefined,
    conservative: rest.conservative,
    barrier: rest.barrier,
  };
}

function variableFromWire({ name = "", initial, ...traits }: Wire.SequenceVariable): Variable<Wire.Value> {
  if (initial && refersToTask(initial)) throw invalid(`An initial value cannot use "earlier".`);
  return { name, initial: initial ? { value: initial } : undefined, ...traits };
}

function callFromWire(wire: Wire.SequenceCall, index: number): Call<Wire.Value> {
  const { options, durationMs } = wire;
  const [name, onNode] = [wire.function ?? "", Object.entries(wire.durationMsOnNode ?? {})];
  const refuse = (problem: string) =>
    invalid(`${describeCall({ function: name, name: options?.name }, index)}: ${problem}`);
  if (![durationMs ?? 0, ...onNode.map(([, ms]) => ms)].every((ms) => ms >= 0 && ms <= Number.MAX_SAFE_INTEGER)) {
    throw refuse("a duration must be a number of milliseconds, from 0.");
  }
  const args = (wire.args ?? []).map(({ value, input, output, inout }, at): Argument<Wire.Value> => {
    if (input !== undefined) return { mode: "IN", variable: input };
    if (output !== undefined) return { mode: "OUT", variable: output };
    if (inout !== undefined) return { mode: "INOUT", variable: inout };
    if (!value) throw refuse(`argument ${at} is empty. Set value, input, output or inout.`);
    if (refersToTask(value)) throw refuse(`argument ${at} cannot use "earlier". Pass a variable.`);
    return { mode: "PLAIN", value };
  });
  const durationMsOnNode = onNode.length > 0 ? new Map(onNode) : undefined;
  return { function: name, args, name: options?.name, options, durationMs, durationMsOnNode };
}

/** The positions of the tasks that a sequence becomes are not the positions of its calls. */
function refersToTask(value: Wire.Value): boolean {
  return Boolean(value.earlier) || (value.slots?.some((slot) => slot.earlier) ?? false);
}

const FIELD_OF_MODE = { IN: "input", OUT: "output", INOUT: "inout" } as const;

export function sequenceToWire<V>(sequence: Sequence<V>, toValue: (value: V) => Wire.Value): Wire.Sequence {
  const { variables, calls, keep, ...rest } = sequence;
  return {
    ...rest,
    keep: keep && { names: [...keep] },
    variables: variables.map(({ initial, ...traits }) => ({ ...traits, initial: initial && toValue(initial.value) })),
    calls: calls.map(({ function: name, args, options, durationMs, durationMsOnNode }) => ({
      function: name,
      args: args.map((argument) =>
        argument.mode === "PLAIN"
          ? { value: toValue(argument.value) }
          : { [FIELD_OF_MODE[argument.mode]]: argument.variable },
      ),
      options,
      durationMs,
      durationMsOnNode: durationMsOnNode && Object.fromEntries(durationMsOnNode),
    })),
  };
}

export function planToWire({ mapper, calls, edges, results, makespanMs }: Plan): Wire.SequencePlan {
  const planned = calls.map(({ node, ...call }) => ({ ...call, nodeId: node }));
  return { mapper, calls: planned, edges: [...edges], results: [...results], makespanMs };
}

export function planFromWire({ mapper = "", calls = [], edges = [], ...rest }: Wire.SequencePlan = {}): Plan {
  const levels: number[][] = [];
  for (const [index, { level = 0 }] of calls.entries()) (levels[level] ??= []).push(index);
  return {
    mapper: parseMapper(mapper),
    calls: calls.map(({ function: name = "", level = 0, nodeId, ...call }) => {
      return { function: name, name: call.name, level, node: nodeId };
    }),
    edges: edges.map(({ from = 0, to = 0, kind, variable = "", waits = false }) => {
      return { from, to, kind: kind as EdgeKind, variable, waits };
    }),
    levels,
    results: rest.results ?? [],
    makespanMs: rest.makespanMs,
  };
}
