// Cancelling and retrying. Each resolves to what to tell the user.
import type { RetryTasksRequest, TaskFilter } from "../../../proto/gen/index.js";
import { call } from "./api.js";
import { plural } from "./format.js";

export async function retry(request: RetryTasksRequest): Promise<string> {
  const { retried, skipped, skippedTasks = [], warnings = [] } = await call("OperationsService", "RetryTasks", request);
  const refusal = skipped ? [`${plural(skipped, "task")} cannot run again: ${skippedTasks[0]?.message}`] : [];
  if (skipped && !retried) throw new Error(refusal[0]);
  return [`Retrying ${plural(retried, "task")}.`, ...refusal, ...warnings].join(" ");
}

export async function cancel(id = ""): Promise<string> {
  const { cancelled } = await call("TaskService", "Cancel", { ids: [id] });
  return cancelled ? "Cancelled." : "It had ended already.";
}

export async function cancelMatching(filter: TaskFilter): Promise<string> {
  const { cancelled } = await call("OperationsService", "CancelTasks", { filter });
  return `Cancelled ${plural(cancelled, "task")}.`;
}
