import type { Counts } from "./count-windows.js";
import type { Edge } from "./graph.js";
import type { JoinKind } from "./join.js";
import type { Reducer } from "./reducers.js";
import type { Spans } from "./time-windows.js";

/** Picks the target, from 0 to `targets - 1`, of a message or a key. It must give the same answer in every process. */
export type Partitioner<T = unknown> = (value: T, targets: number) => number;

export interface TimeWindowRule extends Spans {
  by: "time";
  latenessMs: number;
  /** Absent for arrival time. */
  timestamp?: ((message: unknown) => number | Date) | undefined;
  onLate?: ((message: unknown) => unknown) | undefined;
}

export type WindowRule = TimeWindowRule | ({ by: "count" } & Counts);

/** An edge with the user's functions and choices: all that its two ends need. */
export interface EdgeRule extends Edge {
  /** Present on the keyed kinds. */
  key?: ((message: unknown) => unknown) | undefined;
  /** The part of a message that travels. By default, all of it. */
  value?: ((message: unknown) => unknown) | undefined;
  reduce?: Reducer | undefined;
  partitioner?: Partitioner | undefined;
  window?: WindowRule | undefined;
  sorted?: boolean | undefined;
  maxValues?: number | undefined;
  join?: JoinKind | undefined;
}

/** What crosses a keyed or aggregating edge. A time window adds the time and, if it may be late, the whole message. */
export type Item = [key: unknown, value: unknown, time?: number, message?: unknown];
