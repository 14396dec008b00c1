import { type Group, KeyTable } from "./key-table.js";
import type { Reducer } from "./reducers.js";
import type { Workspace } from "./workspace.js";

/** Windows cover (end − length, end], where end is a multiple of the slide. */
export interface Spans {
  lengthMs: number;
  slideMs: number;
}

export interface FiredWindow {
  start: number;
  end: number;
  groups: Iterable<Group>;
}

/** A watermark of null is before all time. */
export interface TimeWindowsState {
  watermark: number | null;
  panes: [end: number, groups: [key: unknown, values: unknown[]][]][];
}

/** Panes are the widest slices of time that no window cuts. A message is kept once, in its pane, for all its windows. */
export function paneWidth({ lengthMs, slideMs }: Spans): number {
  return slideMs === 0 ? lengthMs : paneWidth({ lengthMs: slideMs, slideMs: lengthMs % slideMs });
}

/** The first multiple of `step` that is not before `time`. */
export function roundUp(time: number, step: number): number {
  return Math.ceil(time / step) * step + 0;
}

/** A message is late when a window that it belongs to has fired. */
export function isLate(time: number, { slideMs }: Spans, watermark: number): boolean {
  return roundUp(time, slideMs) <= watermark;
}

/** The lowest, over inputs, of the newest timestamp, less the lateness. An input that has ended holds nothing back. */
export function watermarkOf(inputs: readonly { newest: number | null; ended: boolean }[], latenessMs: number): number {
  return Math.min(...inputs.map(({ newest, ended }) => (ended ? Infinity : (newest ?? -Infinity)))) - latenessMs;
}

/** The open time windows of one instance. */
export class TimeWindows {
  private watermark: number;
  private readonly panes = new Map<number, KeyTable>();
  private readonly width: number;
  private readonly spans: Spans;
  private readonly reduce: Reducer | undefined;
  private readonly copy: Workspace["copy"];

  constructor(spans: Spans, reduce: Reducer | undefined, copy: Workspace["copy"], saved?: TimeWindowsState) {
    this.spans = spans;
    this.reduce = reduce;
    this.copy = copy;
    this.width = paneWidth(spans);
    this.watermark = saved?.watermark ?? -Infinity;
    for (const [end, groups] of saved?.panes ?? []) {
      const pane = this.paneAt(end);
      for (const [key, values] of groups) for (const value of values) pane.add(key, value);
    }
  }

  /** Returns false, and keeps nothing, for a late message. */
  add(time: number, key: unknown, value: unknown): boolean {
    if (isLate(time, this.spans, this.watermark)) return false;
    this.paneAt(roundUp(time, this.width)).add(key, value);
    return true;
  }

  /** Fires, oldest first, the windows with messages whose end the watermark has reached. It never goes back. */
  *advance(watermark: number, sorted = false): Generator<FiredWindow> {
    const { lengthMs, slideMs } = this.spans;
    const panes = [...this.panes].sort(([a], [b]) => a - b);
    for (let first = 0; first < panes.length; ) {
      const end = this.firstEndAfter(panes[first]?.[0] ?? 0);
      if (end > watermark) break;
      const window = new KeyTable(this.reduce);
      for (let at = first, entry = panes[at]; entry && entry[0] <= end; entry = panes[++at]) {
        const [paneEnd, pane] = entry;
        const spent = paneEnd <= end + slideMs - lengthMs;
        for (const { key, values } of pane.groups()) {
          // The next window needs this pane as it is, and reducers and later vertices may change what they are given.
          for (const value of values) window.add(key, spent ? value : this.copy(value));
        }
        if (spent && this.panes.delete(paneEnd)) first++;
      }
      this.watermark = end;
      yield { start: end - lengthMs, end, groups: window.groups(sorted) };
    }
    this.watermark = Math.max(this.watermark, watermark);
  }

  /** The end of the next window that has messages. */
  nextEnd(): number | null {
    let oldest = Infinity;
    for (const end of this.panes.keys()) oldest = Math.min(oldest, end);
    return this.panes.size === 0 ? null : this.firstEndAfter(oldest);
  }

  save(): TimeWindowsState {
    return {
      watermark: this.watermark === -Infinity ? null : this.watermark,
      panes: Array.from(this.panes, ([end, pane]) => [end, Array.from(pane.groups(), (g) => [g.key, g.values])]),
    };
  }

  /** The first window that holds the pane and has not fired. */
  private firstEndAfter(paneEnd: number): number {
    return roundUp(Math.max(paneEnd, Math.floor(this.watermark) + 1), this.spans.slideMs);
  }

  private paneAt(end: number): KeyTable {
    let pane = this.panes.get(end);
    if (!pane) {
      pane = new KeyTable(this.reduce);
      this.panes.set(end, pane);
    }
    return pane;
  }
}
