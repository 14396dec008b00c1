import type { TaskId } from "../../../core/ids.js";
import { rowKey } from "../../../core/ids.js";
import { slices } from "../../../core/slices.js";
import { protoState, STATE } from "../../../core/tasks/states.js";
import { parseSpec, type StoredSpec } from "../../../core/tasks/stored-spec.js";
import { summarize } from "../../../core/tasks/summary.js";
import { parseFailure } from "../../../core/values/stored.js";
import type { TaskSummary } from "../../../proto/gen/index.js";
import type { NamespaceStore } from "../../store/namespace-store.js";
import type { RowSummary } from "../../store/operation-scripts.js";
import { storedSpecs } from "../../store/queries.js";

const MESSAGE_LENGTH = 300;

/** In the order given, without those that are unknown. Takes the IDs of tasks or of their returns. */
export async function summarizeTasks(store: NamespaceStore, ids: readonly TaskId[]): Promise<TaskSummary[]> {
  const summaries: TaskSummary[] = [];
  for (const keys of slices(ids.map(rowKey), 500)) {
    const rows = await store.run("summarize", { keys });
    const byKey = new Map(keys.map((key, at) => [key, rows[at]]));
    for await (const [key, spec] of storedSpecs(store, keys)) {
      const row = byKey.get(key);
      if (row) summaries.push(toSummary(key, row, parseSpec(spec)));
    }
  }
  return summaries;
}

function toSummary(key: string, row: RowSummary, [parentId, , args, extras]: StoredSpec): TaskSummary {
  const [head, state, name, version, nodeId, attempts, submittedAtMs, startedAtMs, endedAtMs, , missing, text] = row;
  const failure = text && parseFailure(text);
  const message = failure?.thrown ? `${failure.thrown.name}: ${failure.thrown.message}` : failure?.message;
  const behindInput = state === STATE.RUNNING && missing > 0;
  return {
    id: head + key,
    function: name,
    summary: summarize(name, args),
    state: protoState(state),
    name: extras?.name,
    key: extras?.key,
    parentId,
    nodeId,
    version,
    attempts,
    submittedAtMs,
    startedAtMs: behindInput ? undefined : startedAtMs,
    endedAtMs,
    behindInput,
    failureReason: failure?.reason,
    failureTaskId: failure?.taskId,
    failureMessage: message?.slice(0, MESSAGE_LENGTH),
  };
}
