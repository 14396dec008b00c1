import { hasReason } from "../core/errors.js";
import { ID_LENGTH } from "../core/ids.js";
import type { Transport } from "../sdk/transport/transport.js";

export const ID_HELP = "a task's ID or a Ref's, or enough of its first digits to be unique";

/** Enough to be unique among billions of tasks. */
export function shortId(id = ""): string {
  return id.slice(0, 12);
}

/** The whole ID that the digits start, whether a task's or a return's. */
export async function completeId(transport: Transport, prefix: string): Promise<string> {
  if (prefix.length === ID_LENGTH) return prefix;
  const { taskId = "", objectId } = await transport.call("OperationsService", "ResolveId", { prefix });
  return objectId || taskId;
}

/** The object with this ID, or all the returns of the task with it. */
export async function objectsOf(transport: Transport, prefix: string): Promise<string[]> {
  const id = await completeId(transport, prefix);
  try {
    const { task } = await transport.call("TaskService", "GetTask", { id });
    return task?.id === id.toLowerCase() ? (task.returnIds ?? []) : [id];
  } catch (error) {
    if (hasReason(error, "NOT_FOUND")) return [id];
    throw error;
  }
}
