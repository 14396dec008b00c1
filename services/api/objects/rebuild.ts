// Lineage. A lost result is computed again by an ordinary task that runs under the first one's ID, and its bytes are put
// back in place. That task fetches its own inputs in the same way, so lost inputs are rebuilt before it.
import { hash } from "node:crypto";
import { FleetError, hasReason, messageOf } from "../../../core/errors.js";
import { hashId, type ObjectId, returnId, returnIndex, rowKey, type TaskId } from "../../../core/ids.js";
import { nameProfile, type Profile, queueFor, runsOnce } from "../../../core/tasks/profile.js";
import { inputsOf, parseSpec } from "../../../core/tasks/stored-spec.js";
import { type BlobPointer, bytesOf } from "../../../core/values/stored.js";
import { readGroup } from "../../store/groups.js";
import { readBlob, restoreBlob } from "../../store/object-blobs.js";
import { rawReturn } from "../../store/queries.js";
import type { Described, TaskRecord } from "../../store/scripts.js";
import type { Namespace } from "../namespace.js";
import { linkRecord } from "../submission/prepare.js";
import { record } from "../submission/record.js";
import { awaitValue } from "./await.js";

/** How often one task's results can be lost, together with their rebuilt copies, while they are retained. */
const GENERATIONS = 20;

/** Gives a blob's bytes to `consume`. If they are lost or corrupt, rebuilds them and calls `consume` again. */
export async function readOrRebuild<T>(
  namespace: Namespace,
  id: ObjectId,
  blob: BlobPointer,
  signal: AbortSignal,
  consume: (chunks: AsyncIterable<Uint8Array>) => Promise<T>,
  onLost?: () => void,
): Promise<T> {
  try {
    return await consume(readBlob(namespace.store, blob));
  } catch (error) {
    if (!hasReason(error, "OBJECT_LOST")) throw error;
  }
  onLost?.();
  await rebuild(namespace, id, blob, signal);
  return consume(readBlob(namespace.store, blob));
}

/** Resolves when the blob is whole again. However many call it, the task runs once. */
export async function rebuild(
  namespace: Namespace,
  id: ObjectId,
  blob: BlobPointer,
  signal: AbortSignal,
): Promise<void> {
  const lost = (why: string) =>
    new FleetError("OBJECT_LOST", `The bytes of object ${id} are lost or corrupt, and ${why}`);
  // It may only have been freed.
  await awaitValue(namespace, id, signal);
  const producer = await findProducer(namespace, id);
  if (!producer) throw lost("a put cannot be computed again.");
  const profile = JSON.parse(producer.task.profileText) as Profile;
  if (profile.method !== undefined) throw lost("a call to an actor cannot be made again.");
  if (runsOnce(profile)) throw lost("its task may not run again.");

  for (let generation = 0; generation < GENERATIONS; generation++) {
    const again = await runAgain(namespace, producer.task, generation);
    if (!again) throw lost("the arguments of its task are no longer retained.");
    const copy = await awaitValue(namespace, returnId(again, producer.index), signal).catch((error: unknown) => {
      throw signal.aborted ? error : lost(`computing it again failed. ${messageOf(error)}`);
    });
    const sha256 = copy.kind === "blob" ? copy.blob.sha256 : hash("sha256", copy.value.data);
    if (sha256 !== blob.sha256)
      throw lost("its task gave another value when it ran again. An ID never names two values.");
    try {
      const chunks = copy.kind === "blob" ? readBlob(namespace.store, copy.blob) : [bytesOf(copy.value)];
      await restoreBlob(namespace.store, blob, chunks);
      return await discardIfFreed(namespace, id, blob);
    } catch (error) {
      if (!hasReason(error, "OBJECT_LOST")) throw error;
    }
  }
  throw lost("they are lost again each time they are computed. Check the blob store.");
}

/** An object that was freed during its rebuild has had its blob collected already, and nothing else would do it again. */
async function discardIfFreed(namespace: Namespace, id: ObjectId, { key }: BlobPointer): Promise<void> {
  const { store } = namespace;
  try {
    await awaitValue(namespace, id, store.store.closed);
  } catch (error) {
    if (hasReason(error, "OBJECT_EXPIRED", "UNKNOWN_REFERENCE")) await store.run("reserve-blob", { key, lifeMs: 0 });
    throw error;
  }
}

async function findProducer(
  namespace: Namespace,
  id: ObjectId,
): Promise<{ task: Described; index: number } | undefined> {
  const [task] = await namespace.store.run("describe", { keys: [rowKey(id)] });
  if (!task) return undefined;
  const index = returnIndex((task.row.head + task.row.key) as TaskId, id);
  const text = await rawReturn(namespace.store, task.row.key, index);
  return text?.[0] === "f" ? findProducer(namespace, text.slice(1) as ObjectId) : { task, index };
}

async function runAgain(namespace: Namespace, task: Described, generation: number): Promise<TaskId | undefined> {
  const rebuilds = (task.row.head + task.row.key) as TaskId;
  const [parent, counter, args, extras] = parseSpec(task.spec);
  const profile = await profileFor(namespace, task);
  const again: TaskRecord = {
    id: hashId(`rebuild:${rebuilds}:${task.row.endedAt}:${generation}`),
    profile: profile.id,
    spec: JSON.stringify([parent, counter, args, { ...extras, key: undefined, after: undefined, rebuilds }]),
    // A batch starts when all its inputs are here, and a batch mate could be waiting for this very object.
    extra: { alone: true },
  };
  linkRecord(again, inputsOf(args), [], []);
  const profiles = { [profile.id]: profile.text };
  const verdict = await record(namespace, { tasks: [again], puts: [], profiles, atomic: true });
  return "tasks" in verdict && verdict.tasks.every(([, word]) => word === "duplicate") ? again.id : undefined;
}

/** The task's own profile; without its placement group, if that is gone. */
async function profileFor({ store }: Namespace, task: Described): Promise<{ id: string; text: string }> {
  const { group, bundle: _bundle, ...free } = JSON.parse(task.profileText) as Profile;
  const isGone = group && ((await readGroup(store, group))?.state ?? "REMOVED") === "REMOVED";
  return isGone
    ? nameProfile({ ...free, queue: queueFor(free.demand) })
    : { id: task.row.profile, text: task.profileText };
}
