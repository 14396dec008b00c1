import type { TaskId } from "../../../core/ids.js";
import type { Task } from "../../../proto/gen/index.js";
import type { NamespaceStore } from "../../store/namespace-store.js";
import { describeTasks } from "./describe.js";

const MAX_STEPS = 10_000;
const KEPT_AT_EACH_END = 10;

/** The chain of tasks that hold this one up, ending with one that waits for no other task. */
export async function findCauses(store: NamespaceStore, task: Task): Promise<Task[]> {
  const causes: Task[] = [];
  const seen = new Set([task.id]);
  for (let last = task; seen.size < MAX_STEPS; ) {
    const next = last.waiting?.taskIds?.find((id) => !seen.has(id));
    const [cause] = next ? await describeTasks(store, [next as TaskId]) : [];
    if (!cause) break;
    seen.add(cause.id);
    if (causes.push(cause) > 2 * KEPT_AT_EACH_END) causes.splice(KEPT_AT_EACH_END, 1);
    last = cause;
  }
  return causes;
}
