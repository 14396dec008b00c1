import type { TaskState } from "../../../../proto/gen/index.js";
import { type StateWord, wordOf } from "../states.js";

/** A word in the colour of a task state. */
export function Badge({ tone, children }: { tone: StateWord; children: string }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function StateBadge({ state }: { state: TaskState | undefined }) {
  return <Badge tone={wordOf(state)}>{wordOf(state)}</Badge>;
}
