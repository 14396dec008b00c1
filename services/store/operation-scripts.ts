// What the scripts behind OperationsService take and reply.
import type { TaskId } from "../../core/ids.js";
import type { StateBit } from "../../core/tasks/states.js";
import type { StoredText } from "../../core/values/stored.js";
import type { Fence } from "./scripts.js";

export type IndexPosition = [chapter: number, place: number];

export interface TaskQuery {
  states: number;
  function?: string;
  node?: string;
  parent?: string;
  sinceMs?: number;
  untilMs?: number;
  search?: { text?: string; functions?: string[]; digits?: string; returns: number };
}

export type RowSummary = [
  head: string,
  state: StateBit,
  name: string,
  version: string,
  node: string,
  attempts: number,
  submittedAt: number,
  startedAt: number,
  endedAt: number,
  chapter: number,
  missing: number,
  failure?: StoredText,
];

export type ProfileMove = [from: string, to: string, text: string];
export type RetryWord = "retried" | "unknown" | "not-failed" | "actor" | "group" | "arguments";
export type Level = [name: string, backlog: number, running: number];

export interface OperationScripts {
  "find-tasks": {
    input: TaskQuery & { limit: number; before?: IndexPosition };
    reply: { ids: TaskId[]; before?: IndexPosition; now: number };
  };
  "short-specs": { input: { keys: string[] }; reply: string[] };
  summarize: { input: { keys: string[] }; reply: (RowSummary | false)[] };
  retry: {
    input: { keys: string[]; named: boolean; order: number; moves?: ProfileMove[]; fence?: Fence };
    reply: RetryWord[] | "stale";
  };
  sample: { input: { series: [stepMs: number, length: number][]; levels: Level[] }; reply: number };
}
