// A run has no state of its own. It is a gate that waits for all its calls, and whose one argument lists them.
import { FleetError } from "../../../core/errors.js";
import { type ObjectId, parseId, returnId, type TaskId } from "../../../core/ids.js";
import { GATE } from "../../../core/tasks/gate.js";
import { toJsonText } from "../../../core/values/codec.js";
import { fromLiteral } from "../../../core/values/wire.js";
import type { TaskSpec, Value } from "../../../proto/gen/index.js";
import type { CallContext } from "../namespace.js";
import { loadValue } from "../objects/results.js";
import { describeTasks } from "../tasks/describe.js";

export interface RunRecord {
  /** The task of each call. */
  calls: TaskId[];
  results: [variable: string, id: ObjectId][];
  /** What is kept for the results' sake. A task's returns are released together, so this may be more than they are. */
  retained: ObjectId[];
}

export interface Run extends RunRecord {
  /** Ready when every call is done, or one has failed. */
  id: ObjectId;
}

const NAME = "sequence";
const FORMAT = 1;

export function closingGate(record: RunRecord, after: Value[]): TaskSpec {
  const json = JSON.stringify({ sequenceFormat: FORMAT, ...record });
  return { function: GATE, counter: 0, args: [{ json }], after, options: { name: NAME } };
}

export async function readRun(context: CallContext, idText = ""): Promise<Run> {
  const id = parseId(idText, "A sequence's ID");
  const [gate] = await describeTasks(context.namespace.store, [id]);
  const argument = gate?.spec?.function === GATE && gate.spec.options?.name === NAME ? gate.spec.args?.[0] : undefined;
  const value = argument && (fromLiteral(argument) ?? (await loadValue(context, argument.objectId as ObjectId)));
  const record = (value ? JSON.parse(toJsonText(value)) : null) as (RunRecord & { sequenceFormat?: number }) | null;
  if (!record?.sequenceFormat) throw new FleetError("NOT_FOUND", `No sequence has the ID ${id}. It may have expired.`);
  if (record.sequenceFormat > FORMAT) {
    throw new FleetError("NEWER_FORMAT", `Sequence ${id} was stored by a newer version of taskfleet. Upgrade.`);
  }
  return { ...record, id: returnId(gate?.id as TaskId, 0) };
}
