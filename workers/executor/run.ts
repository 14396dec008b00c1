import { returnId, rowKey } from "../../core/ids.js";
import type { Profile } from "../../core/tasks/profile.js";
import { inputsOf, parseSpec } from "../../core/tasks/stored-spec.js";
import type { StoredText } from "../../core/values/stored.js";
import { monotonicMs, type Run } from "../link/messages.js";
import { ActorHost } from "./actor-host.js";
import { Attempt } from "./attempt.js";
import type { Link } from "./link.js";
import type { Inputs } from "./values.js";

/** The handles of attempts that were sent here and have not started. */
const unstarted = new Set<number>();

/** Returns false if the attempt has already started. */
export function withdraw(handle: number): boolean {
  return unstarted.delete(handle);
}

/** Runs a batch. What it cannot start in time, or lacks an input for, it reports as skipped. */
export function run(batch: Run, link: Link): Promise<void> {
  for (const [handle] of batch.tasks) unstarted.add(handle);
  const host = batch.actor?.inTurn ? ActorHost.all.get(batch.actor.life) : undefined;
  if (!host) return runNow(batch, link);
  // A call that was cancelled or timed out may still be running.
  host.turn = host.turn.then(() => runNow(batch, link));
  return host.turn;
}

async function runNow(batch: Run, link: Link): Promise<void> {
  const inputs: Inputs = { texts: new Map(), files: batch.files };
  for (let at = 0; at < batch.inputs.length; at += 2) {
    inputs.texts.set(batch.inputs[at] as string, batch.inputs[at + 1] as StoredText);
  }
  const profiles = new Map(Object.entries(batch.profiles).map(([id, text]) => [id, JSON.parse(text) as Profile]));
  /** The rows of this batch whose results are not in hand. */
  const owed = new Set<string>();

  for (const [position, [handle, id, profileId, specText, number]] of batch.tasks.entries()) {
    // In this order the supervisor, reading the journal after `startBy`, knows all but one of the tasks that started.
    link.journal();
    if (position > 0 && monotonicMs() > batch.startBy) return skip(batch, position, link);
    const host = batch.actor && ActorHost.all.get(batch.actor.life);
    if (batch.actor && !host) return skip(batch, position, link);
    const spec = parseSpec(specText);
    const isEarly = spec[3]?.after?.some((earlier) => owed.has(rowKey(earlier)));
    if (!unstarted.delete(handle) || isEarly || !inputsOf(spec[2]).every((input) => inputs.texts.has(input))) {
      owed.add(rowKey(id));
      link.send({ kind: "skipped", attempts: [handle] });
      continue;
    }
    const profile = profiles.get(profileId) as Profile;
    const attempt = new Attempt({ handle, id, number, nodeId: batch.node, profile, spec, host }, link);
    const turn = attempt.start(inputs);
    if (turn) await turn;
    if (!attempt.ending && batch.stopOnWait) return skip(batch, position + 1, link);
    if (!host && position < batch.tasks.length - 1 && !offerToLaterTasks(attempt, inputs)) owed.add(rowKey(id));
  }
}

/** Returns false if the attempt has no results that they can use. */
function offerToLaterTasks({ ending, assignment }: Attempt, inputs: Inputs): boolean {
  if (ending?.kind !== "done" || ending.holds) return false;
  if (!ending.values.every((value) => typeof value === "string" && value[0] !== "f")) return false;
  for (const [index, text] of ending.values.entries())
    inputs.texts.set(returnId(assignment.id, index), text as StoredText);
  return true;
}

function skip(batch: Run, from: number, link: Link): void {
  const attempts = batch.tasks.slice(from).map(([handle]) => handle);
  for (const handle of attempts) unstarted.delete(handle);
  if (attempts.length > 0) link.send({ kind: "skipped", attempts });
}
