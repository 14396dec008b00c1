import type { SenderProgress } from "../../core/dataflow/receiver.js";
import type { Stored } from "./host.js";

/** Tells a task which instance it is, for which epoch. */
export interface InstanceCall {
  run: string;
  /** The graph's default, which the task needs to build the same graph. */
  parallelism: number;
  stage: string[];
  index: number;
  epoch: number;
  /** The arrival time of the epoch's messages. */
  now: number;
  /** What the stage's source surveyed, if it has one. */
  layout?: unknown;
}

/** Messages in order: objects that are arrays of them, and then a few that were not worth an object. */
export interface Chunks {
  chunks: Stored[];
  tail: unknown[];
}

/** All that one instance sends down one lane of an edge in one epoch. */
export interface Parcel extends Chunks, SenderProgress {}

/** What an instance of a stream carries from one epoch to the next. */
export interface InstanceState {
  ended: boolean;
  position?: unknown;
  receiver?: unknown;
  operators: [vertex: string, state: unknown][];
  /** For each output edge, the newest timestamp sent. */
  newest: (number | null)[];
  results: [vertex: string, messages: Chunks][];
}

/** What an instance tells the coordinator about an epoch. */
export interface Receipt {
  ended: boolean;
  /** A source stopped because the epoch was full. */
  full: boolean;
  position?: unknown;
  read: number;
  late: number;
  wakeAt: number | null;
  /** For each output edge, whether anything was sent. */
  sent: boolean[];
  /** For each output edge, the objects that its parcels name. */
  chunks: Stored[][];
  /** The objects that `collect` added in this epoch. The state and the last receipt hold them while they are needed. */
  collected: Stored[];
  /** Empty until the instance has ended. */
  results: InstanceState["results"];
}

export type InstanceReturns = [Receipt, InstanceState | null, ...Parcel[]];
