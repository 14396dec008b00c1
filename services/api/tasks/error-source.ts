import { buffer } from "node:stream/consumers";
import { parseId } from "../../../core/ids.js";
import { blobFromProto } from "../../../core/values/stored.js";
import type { GetErrorSourceRequest, GetErrorSourceResponse } from "../../../proto/gen/index.js";
import { readBlob } from "../../store/object-blobs.js";
import type { CallContext } from "../namespace.js";
import { describeTasks, noSuchTask } from "./describe.js";

const MAX_BUNDLE_BYTES = 64 * 2 ** 20;

export async function getErrorSource(
  { namespace: { store, catalog } }: CallContext,
  { id = "" }: GetErrorSourceRequest,
): Promise<GetErrorSourceResponse> {
  const [task] = await describeTasks(store, [parseId(id, "A task ID")]);
  if (!task) throw noSuchTask(id);
  const { taskId, thrown } = task.failure ?? {};
  if (!taskId || !thrown?.stack) return {};
  // The task that threw may have run on another deployment than this one.
  const [origin] = taskId === task.id ? [task] : await describeTasks(store, [parseId(taskId, "A task ID")]);
  if (!origin?.version) return {};
  const bundle = blobFromProto((await catalog.reread(origin.version)).deployment.bundle ?? {});
  if (bundle.sizeBytes > MAX_BUNDLE_BYTES) return {};
  const { excerptsOf, sourcesIn } = await import("../../../core/tasks/source-lines.js");
  return { excerpts: excerptsOf(thrown.stack, sourcesIn(await buffer(readBlob(store, bundle)))) };
}
