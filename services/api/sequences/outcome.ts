// Following a run to its end, and ending it early.

import { rowKey, type TaskId } from "../../../core/ids.js";
import { describeCall } from "../../../core/sequences/sequence.js";
import { slices } from "../../../core/slices.js";
import { hasEnded, protoState, STATE, type StateBit } from "../../../core/tasks/states.js";
import { parseStored } from "../../../core/values/stored.js";
import type { Failure, TaskState, WatchSequenceResponse } from "../../../proto/gen/index.js";
import type { CallContext } from "../namespace.js";
import { awaitAnswers, textOf } from "../objects/await.js";
import type { Answer } from "../objects/result-hub.js";
import { cancelFound } from "../tasks/cancel.js";
import { describeTasks } from "../tasks/describe.js";
import { parseChange, watchTasks } from "../tasks/watch.js";
import type { Run } from "./run-record.js";

/** Waits for the run to end. If it failed, cancels what is left of it and says where the failure began. */
export async function awaitFailure(context: CallContext, run: Run): Promise<Failure | undefined> {
  const { namespace, signal } = context;
  const answers = await awaitAnswers(namespace, [run.id], signal);
  const stored = parseStored(textOf(run.id, answers.get(run.id) as Answer));
  if (stored.kind !== "failure") return undefined;
  await cancelCalls(context, run);
  return (await blameCall(context, run, stored.failure.taskId)) ?? stored.failure;
}

/** Nothing, if the failure began outside the sequence: in a Ref that it was given. */
async function blameCall({ namespace }: CallContext, run: Run, origin = ""): Promise<Failure | undefined> {
  // A call that let its child's error through reports the child as the origin, so the gate's answer is not enough.
  const suspects = run.calls.includes(origin as TaskId) ? [origin as TaskId] : await callsIn(namespace, run, isFailed);
  for (const some of slices(suspects, 20)) {
    for (const task of await describeTasks(namespace.store, some)) {
      if (!task?.failure || task.failure.taskId !== origin) continue;
      const call = { function: task.spec?.function ?? "", name: task.spec?.options?.name };
      const where = describeCall(call, run.calls.indexOf(task.id as TaskId));
      return { ...task.failure, message: `${where}: ${task.failure.message}` };
    }
  }
  return undefined;
}

const isFailed = (state: StateBit) => state > STATE.DONE;

/** In order. The row of a call that ended may be gone already. */
async function callsIn({ store }: CallContext["namespace"], { calls }: Run, accept: (state: StateBit) => boolean) {
  const found: TaskId[] = [];
  for (const some of slices(calls, 1000)) {
    for (const line of (await store.run("snapshot", { keys: some.map(rowKey) })).changes) {
      const { state, taskId } = parseChange(line);
      if (accept(state)) found.push(taskId);
    }
  }
  return found;
}

/** Returns whether any call was unfinished. */
export async function cancelCalls(context: CallContext, run: Run): Promise<boolean> {
  let cancelled = 0;
  for (const ids of slices(await callsIn(context.namespace, run, (state) => !hasEnded(state)), 500)) {
    cancelled += await cancelFound(context, ids);
  }
  return cancelled > 0;
}

const ENDED = new Set<TaskState | undefined>(Object.values(STATE).filter(hasEnded).map(protoState));

export async function* watchRun(context: CallContext, { calls }: Run): AsyncGenerator<WatchSequenceResponse> {
  // A watch of no tasks is a watch of all.
  if (calls.length === 0) return yield { calls: 0, ended: 0 };
  const unfinished = new Set<string | undefined>();
  let reported = -1;
  for await (const { changes = [], cursor } of watchTasks(context, { taskIds: calls })) {
    for (const { taskId, state } of changes) {
      if (ENDED.has(state)) unfinished.delete(taskId);
      else if (!cursor) unfinished.add(taskId);
    }
    if (!cursor || unfinished.size === reported) continue;
    reported = unfinished.size;
    yield { calls: calls.length, ended: calls.length - reported };
    if (reported === 0) return;
  }
}
