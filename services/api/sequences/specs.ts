// From a compiled sequence to the specs of one atomic submission. No I/O.
import type { Version } from "../../../core/sequences/analysis.js";
import type { Compiled } from "../../../core/sequences/compile.js";
import { slices } from "../../../core/slices.js";
import { GATE } from "../../../core/tasks/gate.js";
import type { TaskSpec, Value } from "../../../proto/gen/index.js";

/** A task that must wait for more than this many does so through gates, which keeps it within a task's limits. */
const FAN_IN = 1000;

export interface Specs {
  tasks: TaskSpec[];
  /** The position in `tasks` of each call. */
  positions: number[];
  /** What to wait for, in order to know that all are done. */
  last: Value[];
}

/** Only the calls in `retained` keep their results; the others' go as soon as their readers are done. */
export function specsOf(
  compiled: Compiled<Value>,
  initial: (version: Version<Value>) => Value,
  retained: ReadonlySet<number | undefined>,
): Specs {
  const tasks: TaskSpec[] = [];
  const positionOfTask: number[] = [];
  const positions = compiled.taskOfCall.map(() => 0);
  const gate = (after: Value[]) => tasks.push({ function: GATE, counter: 0, after, transient: true }) - 1;
  const waitFor = (awaited: readonly number[]): Value[] => {
    const after = awaited.map((task) => ({ earlier: { task: positionOfTask[task] } }));
    return after.length <= FAN_IN
      ? after
      : [...slices(after, FAN_IN)].map((some) => ({ earlier: { task: gate(some) } }));
  };
  const read = (version: Version<Value>): Value =>
    version.writer === undefined
      ? initial(version)
      : { earlier: { task: positions[version.writer], index: version.output } };

  for (const task of compiled.tasks) {
    const after = waitFor(task.after);
    if (task.kind === "gate") gate(after);
    else {
      const { call, writes } = task.step;
      positions[task.index] = tasks.length;
      tasks.push({
        function: call.function,
        args: task.inputs.map((input) => ("value" in input ? input.value : read(input.version))),
        // Not its position, which follows the latest measurements: a resend must give the same IDs.
        counter: task.index,
        urgent: task.urgent,
        returns: writes.length,
        after,
        options: task.node ? { ...call.options, nodeId: task.node } : call.options,
        transient: !retained.has(task.index),
      });
    }
    positionOfTask.push(tasks.length - 1);
  }
  return { tasks, positions, last: waitFor(compiled.last) };
}
