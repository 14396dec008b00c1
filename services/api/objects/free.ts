import { type ObjectId, parseId } from "../../../core/ids.js";
import { checkLimit, LIMITS } from "../../../core/limits.js";
import { slices } from "../../../core/slices.js";
import type { CallContext } from "../namespace.js";
import { staleAttempt } from "../submission/submit.js";

export function parseObjectIds(texts: readonly string[] = []): ObjectId[] {
  checkLimit(texts.length, LIMITS.idsPerRequest, "IDs in one request");
  return texts.map((text) => parseId(text, "An object ID"));
}

export async function free({ namespace, task }: CallContext, ids: readonly ObjectId[]): Promise<void> {
  for (const some of slices(ids, 1000)) {
    if ((await namespace.store.run("free", { ids: some, fence: task?.fence })) === "stale") throw staleAttempt();
  }
}
