import { checkOptionNames } from "../core/checks.js";
import { type ObjectId, parseId } from "../core/ids.js";
import { type Duration, parseDuration } from "../core/units.js";
import { HANDLE, type Handle } from "../core/values/codec.js";
import type { LogEntry, Progress } from "../proto/gen/index.js";
import type { Submission } from "./client/outbox.js";
import { type FollowOptions, readItems, readLogs, readProgress, type StreamOptions } from "./client/outputs.js";
import { currentClient } from "./connect.js";
import { defineHandle } from "./handles.js";

export interface GetOptions {
  /** Ends the wait with WAIT_TIMED_OUT. The task goes on. */
  timeout?: Duration;
  /** Ends the wait. The task goes on. */
  signal?: AbortSignal;
}

/** Names a value that exists or will. It is not a promise: passing it on does not wait for it. */
export class Ref<T = unknown, Item = unknown> {
  /** Carries the type; it does not exist at run time. */
  declare readonly valueType?: T;
  /** @internal Known to have a value or a failure. */
  isReady = false;

  /** @internal */
  constructor(
    /** 40 hex digits. `ref(id)` makes a Ref from it in any process. */
    readonly id: string,
    /** @internal Present if this process submitted it. */
    readonly submission?: Submission,
  ) {}

  /** @internal */
  get [HANDLE](): Handle {
    return { kind: "ref", id: this.id, resolve: true };
  }

  /** Waits for the value. Rejects with a FleetError if its task failed. */
  async get(options?: GetOptions): Promise<T> {
    return (await currentClient().get([this], waitLimits(options)))[0] as T;
  }

  /** The items of a generator task, from the first, each once and in order. It ends, or throws, as the task does. */
  stream(options: StreamOptions = {}): AsyncIterable<Item> {
    return readItems(currentClient(), this, options) as AsyncIterable<Item>;
  }

  /** The task's latest progress and then each change, until it ends. */
  progress({ signal }: FollowOptions = {}): AsyncIterable<Progress> {
    return readProgress(currentClient(), this, signal);
  }

  /** What the task wrote to the console. With `follow`, it goes on until the task ends. */
  logs({ follow = false, signal }: FollowOptions & { follow?: boolean } = {}): AsyncIterable<LogEntry> {
    return readLogs(currentClient(), this, follow, signal);
  }

  /** Cancels its task, with the task's children and dependants. Returns false if the task had already ended. */
  async cancel(): Promise<boolean> {
    const { cancelled = 0 } = await currentClient().callAbout([this], "TaskService", "Cancel", { ids: [this.id] });
    return cancelled > 0;
  }

  toString(): string {
    return this.id;
  }

  toJSON(): { ref: string } {
    return { ref: this.id };
  }

  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return `Ref(${this.id})`;
  }
}

/** A Ref that reaches the function as a Ref. */
export interface ByRef<T> {
  readonly unresolved: Ref<T>;
}

/** Passes the Ref itself: the task does not wait for its value, and the object is retained while the task is unfinished. */
export function byRef<T>(reference: Ref<T>): ByRef<T> {
  const handle: Handle = { kind: "ref", id: reference.id, resolve: false };
  return { unresolved: reference, [HANDLE]: handle } as ByRef<T>;
}

/** The Ref with this ID. Whether it names anything shows when it is used. */
export function ref<T = unknown, Item = unknown>(id: string): Ref<T, Item> {
  return new Ref(parseId<ObjectId>(id, "An object ID"));
}

defineHandle("ref", ref);

export function waitLimits(options: GetOptions = {}): { timeoutMs?: number; signal?: AbortSignal } {
  checkOptionNames(options, ["timeout", "signal"], "A wait");
  const { timeout, signal } = options;
  return { timeoutMs: timeout === undefined ? undefined : parseDuration(timeout, "The timeout"), signal };
}
