import { type Counts, CountWindows, type CountWindowsState } from "./count-windows.js";
import type { EdgeRule, Item, TimeWindowRule } from "./edge-rule.js";
import { EDGE_KINDS } from "./graph.js";
import { Grouping } from "./grouping.js";
import { join } from "./join.js";
import type { Group } from "./key-table.js";
import { type FiredWindow, TimeWindows, type TimeWindowsState, watermarkOf } from "./time-windows.js";
import type { Workspace } from "./workspace.js";

/** How far one sender has come. */
export interface SenderProgress {
  newest: number | null;
  ended: boolean;
}

/** One instance's end of its input edges, for one epoch: it turns what crossed them into messages. */
export interface Receiver {
  /** Takes a chunk from the input edge at `side`, and gives the messages that need not wait for the rest. */
  receive(items: unknown[], side: number): Iterable<unknown>;
  /** Gives the messages that had to wait for all of the epoch's input. */
  finish(senders: readonly SenderProgress[]): Iterable<unknown>;
  /** Hands over the late messages since the last call. */
  takeLate?(): unknown[];
  /** What the next epoch starts from. */
  save?(): unknown;
  /** The arrival time at which a window will fire, whether or not more messages come. */
  wakeAt?(): number | null;
}

export function receiverOf(edge: EdgeRule, workspace: Workspace, saved: unknown): Receiver {
  if (!EDGE_KINDS[edge.kind].aggregates) return { receive: (items) => items, finish: () => [] };
  if (edge.join) return joining(edge, workspace);
  if (edge.window?.by === "time") return byTime(edge, edge.window, workspace, saved as TimeWindowsState | undefined);
  if (edge.window) return byCount(edge, edge.window, workspace, saved as CountWindowsState | undefined);
  return grouping(edge, workspace);
}

function grouping(edge: EdgeRule, workspace: Workspace): Receiver {
  const groups = new Grouping(workspace, edge.reduce);
  return {
    receive: (items) => addAll(groups, items),
    *finish() {
      for (const group of groups.groups(edge.sorted ?? false, edge.maxValues)) {
        yield edge.key ? [group.key, resultOf(edge, group)] : resultOf(edge, group);
      }
    },
  };
}

function joining(edge: EdgeRule, workspace: Workspace): Receiver {
  const half = { ...workspace, bufferBytes: workspace.bufferBytes / 2 };
  const left = new Grouping(half);
  const right = new Grouping(half);
  return {
    receive: (items, side) => addAll(side === 0 ? left : right, items),
    finish: () => join(left.pieces(true), right.pieces(true), edge.join ?? "inner", workspace),
  };
}

function byTime(edge: EdgeRule, rule: TimeWindowRule, workspace: Workspace, saved?: TimeWindowsState): Receiver {
  const windows = new TimeWindows(rule, edge.reduce, (value) => workspace.copy(value), saved);
  const late: unknown[] = [];
  return {
    receive(items) {
      for (const [key, value, time = 0, message] of items as Item[]) {
        if (!windows.add(time, key, value)) late.push(message);
      }
      return [];
    },
    *finish(senders) {
      for (const fired of windows.advance(watermarkOf(senders, rule.latenessMs), edge.sorted)) {
        yield* messagesOf(edge, fired);
      }
    },
    takeLate: () => late.splice(0),
    save: () => windows.save(),
    wakeAt: () => (rule.timestamp ? null : windows.nextEnd()),
  };
}

function byCount(edge: EdgeRule, rule: Counts, workspace: Workspace, saved?: CountWindowsState): Receiver {
  const windows = new CountWindows(rule, edge.reduce, (value) => workspace.copy(value), saved);
  return {
    *receive(items) {
      for (const [key, value] of items as Item[]) {
        const fired = windows.add(key, value);
        if (fired) yield* messagesOf(edge, fired);
      }
    },
    finish: () => [],
    save: () => windows.save(),
  };
}

function addAll(groups: Grouping, items: unknown[]): never[] {
  for (const [key, value] of items as Item[]) groups.add(key, value);
  return [];
}

function* messagesOf(edge: EdgeRule, { start, end, groups }: FiredWindow): Generator<unknown> {
  for (const group of groups) {
    const value = resultOf(edge, group);
    yield edge.key ? { start, end, key: group.key, value } : { start, end, value };
  }
}

function resultOf(edge: EdgeRule, { values }: Group): unknown {
  return edge.reduce ? values[0] : values;
}
