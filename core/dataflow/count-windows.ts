import { type KeyId, keyId } from "./keys.js";
import type { Reducer } from "./reducers.js";
import type { FiredWindow } from "./time-windows.js";
import type { Workspace } from "./workspace.js";

/** After every `slide` messages, a window of the last `count` fires. */
export interface Counts {
  count: number;
  slide: number;
}

export type CountWindowsState = { key: unknown; seen: number; recent: unknown[] }[];

/** The open count windows of one instance. Each key counts its own messages. */
export class CountWindows {
  private readonly open: Map<KeyId, CountWindowsState[number]>;
  private readonly counts: Counts;
  private readonly reduce: Reducer | undefined;
  private readonly copy: Workspace["copy"];

  constructor(counts: Counts, reduce: Reducer | undefined, copy: Workspace["copy"], saved: CountWindowsState = []) {
    this.counts = counts;
    this.reduce = reduce;
    this.copy = copy;
    this.open = new Map(saved.map((entry) => [keyId(entry.key), entry]));
  }

  /** Returns the window that this message completes, which covers the key's messages from `start` to before `end`. */
  add(key: unknown, value: unknown): FiredWindow | undefined {
    const { count, slide } = this.counts;
    const id = keyId(key);
    const entry = this.open.get(id) ?? { key, seen: 0, recent: [] };
    if (entry.seen++ === 0) this.open.set(id, entry);
    entry.recent.push(value);
    if (entry.seen % slide !== 0) return undefined;
    const window = entry.recent;
    entry.recent = this.copy(window.slice(Math.max(0, window.length - (count - slide))));
    const { reduce } = this;
    const values = reduce ? [window.reduce((a, b) => reduce(a, b))] : window;
    return { start: Math.max(0, entry.seen - count), end: entry.seen, groups: [{ id, key, values }] };
  }

  save(): CountWindowsState {
    return [...this.open.values()];
  }
}
