import type { Instance } from "../blueprint.js";
import type { Awaitable } from "../operators.js";

export interface Reading<Position, Layout> extends Instance {
  /** What `survey` found. */
  layout: Layout;
  /** Where this instance stopped. Absent at the start. */
  position: Position | undefined;
  /** The epoch ends with the batch that reaches this many messages. Infinity in a batch graph. */
  limit: number;
  /** Reads an object of the fleet. */
  get(ref: unknown): Promise<unknown>;
}

/** Positions and layouts are stored, so they must be values that a task could return. */
export interface Source<T, Position = unknown, Layout = unknown> {
  /** For a source with a fixed number of parts. */
  parallelism?: number;
  /** Set if more may come after `read` has returned. Without it, the instance has then ended. */
  endless?: boolean;
  /** Runs once, before anything else: refuse here what cannot work, and find what all instances must agree on. */
  survey?(): Awaitable<Layout>;
  /** Runs when a stream resumes: refuse here if the positions no longer mean what they did. */
  verify?(layout: Layout): Awaitable<unknown>;
  /** Yields what is there now, each batch with the position after it. It must not wait for more. */
  read(
    reading: Reading<Position, Layout>,
  ): AsyncIterable<{ messages: T[]; position: Position }> | Iterable<{ messages: T[]; position: Position }>;
  /** Resolves when some instance has more to read. Without it, an endless source is read every `epochInterval`. */
  wait?(positions: (Position | undefined)[], layout: Layout, signal: AbortSignal): Promise<void>;
}

/** Takes the messages of one instance in one epoch. */
export interface SinkWriter<T> {
  write(messages: T[]): Awaitable<unknown>;
  /** Called after the last message. */
  commit?(): Awaitable<unknown>;
  /** Called if the instance fails before its commit has ended. */
  abort?(): Awaitable<unknown>;
}

/** After a crash an epoch may be written again. In a stream it then has the same messages, in the same order. */
export interface Sink<T> {
  /** Runs once, before a new run reads anything. */
  prepare?(): Awaitable<unknown>;
  /** Not called for an epoch with no messages. */
  open(instance: Instance): Awaitable<SinkWriter<T>>;
}

/** In a stream it gets each epoch's messages in one call. In a batch graph it is called many times. */
export type SinkFunction<T> = (messages: T[], instance: Instance) => Awaitable<unknown>;

export function sinkOf<T>(sink: Sink<T> | SinkFunction<T>, wholeEpochs: boolean): Sink<T> {
  if (typeof sink !== "function") return sink;
  return {
    open(instance) {
      if (!wholeEpochs) return { write: (messages) => sink(messages, instance) };
      const batches: T[][] = [];
      return { write: (messages) => batches.push(messages), commit: () => sink(batches.flat(), instance) };
    },
  };
}
