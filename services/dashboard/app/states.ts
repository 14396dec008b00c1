import { STATE, type StateName } from "../../../core/tasks/states.js";
import type { StateCounts, TaskState } from "../../../proto/gen/index.js";
import { enumWord } from "./format.js";

export type StateWord = Lowercase<StateName>;

export const STATE_WORDS = Object.keys(STATE).map((name) => name.toLowerCase() as StateWord);

/** Of state words with commas between, as in a page's URL. */
export function maskOf(words = ""): number {
  return words.split(",").reduce((mask, word) => mask | (STATE[word.toUpperCase() as StateName] ?? 0), 0);
}

export function wordOf(state: TaskState | undefined): StateWord {
  return enumWord(state) as StateWord;
}

export function isUnfinished(state: TaskState | undefined): boolean {
  return ["waiting", "scheduled", "running"].includes(wordOf(state));
}

export function countStates(tasks: readonly { state?: TaskState }[]): StateCounts {
  const counts: StateCounts = {};
  for (const { state } of tasks) counts[wordOf(state)] = (counts[wordOf(state)] ?? 0) + 1;
  return counts;
}

export function totalOf(counts: StateCounts = {}): number {
  return STATE_WORDS.reduce((sum, word) => sum + (counts[word] ?? 0), 0);
}
