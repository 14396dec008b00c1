// From rows of the task table to the proto's Task.
import { FleetError } from "../../../core/errors.js";
import { instanceId, type ObjectId, returnIds, returnIndex, rowKey, type TaskId } from "../../../core/ids.js";
import { optionsOf, type Profile } from "../../../core/tasks/profile.js";
import { hasEnded, protoState, STATE } from "../../../core/tasks/states.js";
import { objectOf, parseSpec, type StoredArgument, slotsOf, sourceOf } from "../../../core/tasks/stored-spec.js";
import { summarize } from "../../../core/tasks/summary.js";
import { toJsonText } from "../../../core/values/codec.js";
import { parseFailure, parseStored, type StoredText } from "../../../core/values/stored.js";
import { toLiteral } from "../../../core/values/wire.js";
import type { Attempt, Task, Value } from "../../../proto/gen/index.js";
import type { NamespaceStore } from "../../store/namespace-store.js";
import { type LiveNode, liveNodes } from "../../store/queries.js";
import type { Described } from "../../store/scripts.js";
import { describeWaiting } from "./waiting.js";

export function noSuchTask(id: string): FleetError {
  return new FleetError("NOT_FOUND", `No task has the ID ${id}, or a return with it. It may have expired.`);
}

/** Takes the IDs of tasks or of their returns. Gives nothing for one that is unknown. */
export async function describeTasks(
  store: NamespaceStore,
  ids: readonly (TaskId | ObjectId)[],
): Promise<(Task | undefined)[]> {
  const rows = await store.run("describe", { keys: ids.map(rowKey) });
  const nodes = rows.some((task) => task && !hasEnded(task.row.state)) ? await liveNodes(store) : [];
  return rows.map((described, at) => {
    const task = described && toTask(described, nodes);
    const index = task ? returnIndex(task.id as TaskId, ids[at] as ObjectId) : -1;
    return task && index < (task.returnIds?.length ?? 0) ? task : undefined;
  });
}

function toTask(described: Described, nodes: readonly LiveNode[]): Task {
  const { row } = described;
  const id = (row.head + row.key) as TaskId;
  const profile = JSON.parse(described.profileText) as Profile;
  const [parentId, counter, args, extras = {}] = parseSpec(described.spec);
  return {
    id,
    parentId,
    spec: {
      function: profile.function,
      args: args.map(toValue),
      returns: profile.returns,
      counter,
      key: extras.key,
      after: extras.after?.map((objectId) => ({ objectId })),
      options: {
        ...optionsOf(profile),
        name: extras.name,
        nodeId: row.extra.home,
        strictNode: row.extra.strict,
        spread: row.extra.spread,
        groupId: profile.group,
        bundle: profile.bundle,
      },
      traceparent: extras.traceparent,
    },
    summary: summarize(profile.function, args),
    state: protoState(row.state),
    nodeId: row.node,
    version: profile.version,
    traceparent: extras.trace,
    returnIds: returnIds(id, profile.returns),
    submittedAtMs: row.submittedAt,
    readyAtMs: row.readyAt,
    endedAtMs: row.endedAt,
    attempts: attemptsOf(id, described),
    failure: described.failure && parseFailure(described.failure),
    progress: row.extra.progress,
    items: row.extra.items,
    logEntries: row.extra.logs,
    resultPreview: previewOf(described.preview),
    released: row.keep > 0 && hasEnded(row.state),
    waiting: hasEnded(row.state) ? undefined : describeWaiting(described, profile, nodes),
  };
}

function previewOf(text: StoredText | undefined): string | undefined {
  const stored = text && parseStored(text);
  return stored?.kind === "inline" ? toJsonText(stored.value) : undefined;
}

function toValue(argument: StoredArgument): Value {
  const source = sourceOf(argument);
  const objectId = objectOf(source);
  const stored = objectId ? undefined : parseStored(source as StoredText);
  const slots = slotsOf(argument).map(({ path, id }) => ({ path: [...path], objectId: id }));
  return { ...(stored?.kind === "inline" ? toLiteral(stored.value) : { objectId }), slots };
}

function attemptsOf(id: TaskId, { row, history, failure }: Described): Attempt[] {
  const attempts: Attempt[] = history.map(([number, nodeId, token, startedAtMs, endedAtMs, text]) => {
    const instance = instanceId(id, nodeId, token);
    return { number, instanceId: instance, nodeId, startedAtMs, endedAtMs, failure: parseFailure(text) };
  });
  if (row.attempts > 0 && attempts.at(-1)?.number !== row.attempts - 1 && row.startedAt > 0) {
    attempts.push({
      number: row.attempts - 1,
      instanceId: instanceId(id, row.node, row.token),
      nodeId: row.node,
      startedAtMs: row.startedAt,
      endedAtMs: row.state === STATE.RUNNING ? 0 : row.endedAt,
      failure: failure && parseFailure(failure),
    });
  }
  return attempts;
}
