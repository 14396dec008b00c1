import { rowKey, type TaskId } from "../../../core/ids.js";
import type { CallContext } from "../namespace.js";
import { staleAttempt } from "../submission/submit.js";

/** Cancels tasks that were found a moment ago, passing over any that have since been erased. Returns how many it ended. */
export async function cancelFound({ namespace, task }: CallContext, ids: readonly TaskId[]): Promise<number> {
  for (const keys = ids.map(rowKey); keys.length > 0; ) {
    const reply = await namespace.store.run("cancel", { keys, fence: task?.fence });
    if ("stale" in reply) throw staleAttempt();
    if ("cancelled" in reply) return reply.cancelled;
    keys.splice(reply.unknown, 1);
  }
  return 0;
}
