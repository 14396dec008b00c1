// Tasks, times and numbers, as the commands show them.
import { formatDuration } from "../core/units.js";
import type { StateCounts, TaskSummary } from "../proto/gen/index.js";

/** `TASK_STATE_DONE` is "done", and so for any of the proto's enums of states. */
export function stateText(state = ""): string {
  return state.replace(/^\w+_STATE_/, "").toLowerCase();
}

export function timeText(ms: number | undefined): string {
  return ms ? new Date(ms).toISOString().replace(/\.\d+/, "") : "";
}

export function ago(ms: number | undefined, nowMs: number): string {
  return ms ? `${formatDuration(Math.max(0, nowMs - ms))} ago` : "";
}

export function durationText(ms: number | undefined): string {
  if (ms === undefined) return "";
  return ms < 9.95 ? `${ms.toFixed(1)}ms` : formatDuration(ms);
}

/** How long its latest attempt ran, or has been running. */
export function ranFor({ state, startedAtMs, endedAtMs, behindInput }: TaskSummary, nowMs: number): string {
  if (behindInput) return "behind its input";
  const end = state === "TASK_STATE_RUNNING" ? nowMs : endedAtMs;
  return startedAtMs && end ? formatDuration(end - startedAtMs) : "";
}

export function clip(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1).toWellFormed()}…` : text;
}

export function callText({ summary = "", name, key }: TaskSummary): string {
  return clip(name || key ? `${summary} [${name || key}]` : summary, 50);
}

export function countsText(counts: StateCounts = {}): string {
  const present = Object.entries(counts).filter(([, count]) => count > 0);
  return present.map(([state, count]) => `${count} ${state}`).join(", ") || "none";
}
