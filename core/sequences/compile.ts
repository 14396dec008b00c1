import type { Analysis, Step, Version } from "./analysis.js";
import { byFallingRank } from "./ranks.js";

export type TaskInput<V> = { readonly value: V } | { readonly version: Version<V> };

/** An ordinary task. It names other tasks by their places in the list, and only earlier ones. */
export type CompiledTask<V> =
  | {
      readonly kind: "call";
      readonly index: number;
      readonly step: Step<V>;
      readonly inputs: readonly TaskInput<V>[];
      /** The tasks that it waits for without reading their results. */
      readonly after: readonly number[];
      readonly node: string | undefined;
      /** When it becomes ready, it goes before the tasks that are already queued. */
      readonly urgent: boolean;
    }
  /** Does nothing: it stands between two levels, so that they need n + m edges and not n × m. */
  | { readonly kind: "gate"; readonly level: number; readonly after: readonly number[] };

export interface Compiled<V> {
  readonly tasks: readonly CompiledTask<V>[];
  /** The place in `tasks` of each call. */
  readonly taskOfCall: readonly number[];
  /** The tasks that no other waits for. When they are done, all are. */
  readonly last: readonly number[];
}

export interface Schedule {
  /** The node that each call prefers, if any. */
  readonly nodes: readonly (string | undefined)[];
  readonly ranks: Float64Array;
  readonly barrier: boolean;
}

/**
 * Turns the calls into tasks. The result is linear in the size of the sequence, with a barrier too.
 *
 * Queues are first in, first out, so the tasks come in falling rank, and those with over half of the longest path
 * ahead of them are urgent. Simulated on four recorded workflows and 2 to 32 slots, that cut the worst ratio to an
 * ideal list schedule from 1.34 to 1.12. What a task waits for, and in which order it lists that, does not depend on the ranks.
 */
export function compile<V>({ steps, levels }: Analysis<V>, { nodes, ranks, barrier }: Schedule): Compiled<V> {
  const longestPath = ranks.reduce((most, rank) => Math.max(most, rank), 0);
  const tasks: CompiledTask<V>[] = [];
  const taskOfCall = steps.map(() => 0);
  const awaited = new Set<number>();
  const placeOf = (call: number) => taskOfCall[call] ?? 0;

  /** `waitsFor` must imply all of the call's predecessors. */
  const addCall = (index: number, waitsFor: readonly number[]) => {
    const step = steps[index];
    if (!step) return;
    const sources = new Set(step.reads.flatMap(({ writer }) => (writer === undefined ? [] : [placeOf(writer)])));
    for (const task of waitsFor) awaited.add(task);
    taskOfCall[index] = tasks.length;
    const after = waitsFor.filter((task) => !sources.has(task));
    const urgent = !barrier && step.level > 0 && (ranks[index] ?? 0) > longestPath / 2;
    tasks.push({ kind: "call", index, step, inputs: inputsOf(step), after, node: nodes[index], urgent });
  };

  if (barrier) {
    let previous: number[] = [];
    for (const [level, calls] of levels.entries()) {
      if (previous.length * calls.length > previous.length + calls.length) {
        for (const task of previous) awaited.add(task);
        previous = [tasks.push({ kind: "gate", level, after: previous }) - 1];
      }
      for (const call of byFallingRank(calls, ranks)) addCall(call, previous);
      previous = calls.map(placeOf);
    }
  } else {
    for (const call of byFallingRank(steps.keys(), ranks)) addCall(call, steps[call]?.predecessors.map(placeOf) ?? []);
  }
  return { tasks, taskOfCall, last: taskOfCall.filter((task) => !awaited.has(task)) };
}

/** What the function is given: its plain, IN and INOUT arguments, in order. */
function inputsOf<V>({ call, reads }: Step<V>): TaskInput<V>[] {
  const versions = new Map(reads.map((version) => [version.variable.name, version]));
  return call.args.flatMap((argument): TaskInput<V>[] => {
    if (argument.mode === "PLAIN") return [{ value: argument.value }];
    const version = argument.mode === "OUT" ? undefined : versions.get(argument.variable);
    return version ? [{ version }] : [];
  });
}
