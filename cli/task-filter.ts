// The flags that choose tasks, which `ls`, `cancel` and `retry` share.
import type { Command, Option } from "commander";
import { STATE, type StateName } from "../core/tasks/states.js";
import { parseDuration } from "../core/units.js";
import type { TaskFilter } from "../proto/gen/index.js";
import type { Transport } from "../sdk/transport/transport.js";
import { filled, flag, list, toggle, typedOnly } from "./flags.js";
import { completeId } from "./ids.js";

export interface FilterFlags {
  state?: number;
  function?: string;
  node?: string;
  parent?: string;
  since?: number;
  until?: number;
  search?: string;
  all?: boolean;
}

const STATES = Object.keys(STATE).join(", ").toLowerCase();

export function filterFlags(): Option[] {
  return [
    flag("-s, --state <states>", `any of ${STATES}, with commas between`, parseStates),
    flag("-f, --function <name>", "of this function", filled),
    flag("--node <id>", "on this node, or last run there", filled),
    flag("--parent <id>", "submitted by this task or client", filled),
    flag("--since <time>", "submitted since this time, or within this duration", parseTime),
    flag("--until <time>", "submitted before this time, or longer ago than this duration", parseTime),
    flag("--search <text>", "with this in its function, name or key, or at the start of its ID", filled),
  ].map((option) => typedOnly(option).helpGroup("Filter:"));
}

export function allFlag(description: string): Option {
  return typedOnly(toggle("--all", description)).helpGroup("Filter:");
}

export async function filterOf(transport: Transport, flags: FilterFlags): Promise<TaskFilter> {
  const parentId = flags.parent && (await completeId(transport, flags.parent));
  const { state: stateMask, node: nodeId, since: sinceMs, until: untilMs, search } = flags;
  return { stateMask, function: flags.function, nodeId, parentId, sinceMs, untilMs, search };
}

/** For a command that changes tasks: they must be chosen by IDs or by a filter, and never by leaving both out. */
export async function selectionOf(transport: Transport, ids: string[], flags: FilterFlags, command: Command) {
  const filter = await filterOf(transport, flags);
  const isFiltered = Boolean(flags.all) || Object.values(filter).some(Boolean);
  if (isFiltered === ids.length > 0) command.error("error: give either IDs, or a filter or --all");
  return isFiltered ? { filter } : { ids: await Promise.all(ids.map((id) => completeId(transport, id))) };
}

function parseStates(text: string, previous = 0): number {
  return list(text).reduce((mask, name) => {
    const state = name.toUpperCase();
    if (!Object.hasOwn(STATE, state)) throw new Error(`The states are ${STATES}.`);
    return mask | STATE[state as StateName];
  }, previous);
}

function parseTime(text: string): number {
  const time = /^\d{4}-\d\d/.test(text) ? Date.parse(text) : Date.now() - parseDuration(text, "It");
  if (Number.isNaN(time)) throw new Error("It must be a time such as 2026-01-31T09:00Z, or a duration such as 10m.");
  return Math.max(1, time);
}
