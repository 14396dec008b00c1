// How the commands and the dashboard word a listing.
import type { FunctionOverview, TaskSummary } from "../../proto/gen/index.js";

/** How many of the newest failed tasks to read for `distinctFailures`. */
export const FAILURES_READ = 50;

/** Its error on one line, with the task where it began if that is another. */
export function errorLine({ id, failureTaskId, failureMessage = "" }: TaskSummary): string {
  const origin = failureTaskId && failureTaskId !== id ? `from ${failureTaskId.slice(0, 8)}: ` : "";
  return origin + failureMessage.replace(/ \([0-9a-f]{40}\)/, "").replace(/\s+/g, " ");
}

/** One task for each failure, however many it spread to: the one where it began, if that is among them. */
export function distinctFailures(tasks: readonly TaskSummary[] = []): TaskSummary[] {
  const byOrigin = new Map<string | undefined, TaskSummary>();
  for (const task of tasks) {
    const origin = task.failureTaskId || task.id;
    if (origin === task.id || !byOrigin.has(origin)) byOrigin.set(origin, task);
  }
  return [...byOrigin.values()];
}

/** By the tasks that are unfinished or have ended in the period. */
export function busiestFirst(functions: readonly FunctionOverview[] = []): FunctionOverview[] {
  const weightOf = ({ counts = {}, activity = {} }: FunctionOverview) =>
    [counts.waiting, counts.scheduled, counts.running, activity.done, activity.failed].reduce<number>(
      (sum, part) => sum + (part ?? 0),
      0,
    );
  return functions.toSorted((a, b) => weightOf(b) - weightOf(a));
}
