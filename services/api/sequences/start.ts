import { hasReason } from "../../../core/errors.js";
import { hashId, type ObjectId, returnId, returnIds, type TaskId } from "../../../core/ids.js";
import { compile } from "../../../core/sequences/compile.js";
import { describeCall, type Sequence } from "../../../core/sequences/sequence.js";
import type { SubmitSequenceResponse, Value } from "../../../proto/gen/index.js";
import type { CallContext } from "../namespace.js";
import { free } from "../objects/free.js";
import type { PreparedTask } from "../submission/prepare.js";
import { Spill } from "../submission/spill.js";
import { type Order, submit } from "../submission/submit.js";
import { InitialValues } from "./initial-values.js";
import { planSequence } from "./planning.js";
import { closingGate, type RunRecord } from "./run-record.js";
import { specsOf } from "./specs.js";

export interface Origin {
  parent: TaskId;
  counter: number;
  /** The results are released when the calling task ends. */
  transient: boolean;
}

/** Records a sequence's tasks, all or none. Safe to repeat with the same origin. */
export async function startSequence(
  context: CallContext,
  sequence: Sequence<Value>,
  { parent, counter, transient }: Origin,
): Promise<SubmitSequenceResponse> {
  const { analysis, mapping, ranks } = await planSequence(context, sequence);
  // The tasks get a parent of their own, so that their counters meet none that the caller uses.
  const run = hashId<TaskId>(`sequence:${parent}:${counter}`);
  const initials = new InitialValues(analysis, run);
  const unwritten = new Map(
    analysis.results.flatMap((version) =>
      version.writer === undefined ? [[version, initials.resultFor(version)]] : [],
    ),
  );
  const writers = new Set(transient ? [] : analysis.results.map(({ writer }) => writer));
  const compiled = compile(analysis, { nodes: mapping.nodes, ranks, barrier: sequence.barrier ?? false });
  const { tasks, positions, last } = specsOf(compiled, (version) => initials.argumentFor(version), writers);

  const recordOf = (prepared: readonly PreparedTask[]): RunRecord => {
    const calls = positions.map((position) => (prepared[position] as PreparedTask).record.id);
    const outputsOf = (call: number) => returnIds(calls[call] as TaskId, analysis.steps[call]?.writes.length ?? 0);
    return {
      calls,
      results: analysis.results.map((version) => [
        version.variable.name,
        unwritten.get(version)?.id ?? returnId(calls[version.writer as number] as TaskId, version.output),
      ]),
      retained: [
        ...[...writers].flatMap((call) => (call === undefined ? [] : outputsOf(call))),
        ...[...unwritten.values()].flatMap(({ id, isOwn }): ObjectId[] => (isOwn ? [id] : [])),
      ],
    };
  };
  const nameOf = (position: number) => {
    const index = positions.indexOf(position);
    const call = sequence.calls[index];
    return call ? describeCall(call, index) : "The sequence";
  };

  await storeInitials(context, initials);
  try {
    const receipts = await submitUnder(context, {
      parent: run,
      tasks,
      atomic: true,
      nameOf,
      async closing(prepared) {
        const gate = { ...closingGate(recordOf(prepared), last), transient };
        await spill(context, gate.args ?? []);
        return gate;
      },
    });
    await free(context, initials.temporary);
    return { id: returnId((receipts.tasks.at(-1) as PreparedTask).record.id, 0), warnings: receipts.warnings };
  } catch (error) {
    // After any other error the caller may send the same request again, and a freed put cannot be made twice.
    if (hasReason(error, "INVALID_ARGUMENT", "LIMIT_EXCEEDED", "UNKNOWN_REFERENCE", "OBJECT_EXPIRED")) {
      await free(context, initials.temporary);
    }
    throw error;
  }
}

/** A task cannot refer to a put of its own submission, so these go first. */
async function storeInitials(context: CallContext, { parent, puts, shared }: InitialValues): Promise<void> {
  await spill(context, shared);
  if (puts.length > 0) await submitUnder(context, { parent, tasks: [], puts, atomic: true });
}

function spill({ namespace }: CallContext, values: readonly Value[]): Promise<void> {
  const large = new Spill();
  large.add(values);
  return large.write(namespace.store);
}

/** A calling task still owns what is submitted, by its fence; only the IDs come from `order.parent`. */
function submitUnder(context: CallContext, order: Order) {
  return submit({ ...context, task: context.task && { ...context.task, id: order.parent } }, order);
}
