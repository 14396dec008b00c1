// What a supervisor and its executors tell each other. An attempt is known by a number that the supervisor gives it.

import type { TaskId } from "../../core/ids.js";
import type { Encoded } from "../../core/values/codec.js";
import type { StoredText } from "../../core/values/stored.js";
import type { Failure, LogEntry, Progress, SessionRequest, SessionResponse } from "../../proto/gen/index.js";
import type { ServiceName } from "../../proto/methods.js";
import type { ExecutorSpan } from "./spans.js";

/** The executor's file descriptors: the socket to its supervisor, and its journal. */
export const LINK_FD = 3;
export const JOURNAL_FD = 4;

export interface CachedFile {
  path: string;
  /** For a file that the blob folder shares: when it was last changed, as of the check of its bytes. */
  mtimeMs?: number;
}

/** A large value on its way to or from the blob store. */
export interface ValueFile extends CachedFile {
  encoding: Encoded["encoding"];
}

export type RunTask = [attempt: number, id: TaskId, profile: string, spec: string, attemptNumber: number];

/** Tasks to run one after another. The next starts when one has ended or waits for other tasks. */
export interface Run {
  kind: "run";
  node: string;
  tasks: RunTask[];
  /** Their texts, by ID. */
  profiles: Record<string, string>;
  /** Object IDs and their stored texts, in turn. An input that is not here is the result of an earlier task of the run. */
  inputs: string[];
  /** By SHA-256: where the blobs among the inputs are. */
  files: Record<string, CachedFile>;
  /** By `monotonicMs`. Apart from the first, no task starts after this. */
  startBy: number;
  /** A waiting task keeps resources that the next would need. */
  stopOnWait: boolean;
  /** For calls to an actor: the handle of its life, and whether they wait for the calls before them. */
  actor?: { life: number; inTurn: boolean };
}

export type ToExecutor =
  | Run
  | { kind: "abort"; attempt: number; failure: Failure }
  | { kind: "session"; attempt: number; response?: SessionResponse; failure?: Failure }
  | { kind: "reply"; call: number; response?: unknown; failure?: Failure; ended?: boolean };

export type ApiRequest =
  | { kind: "rpc"; service: ServiceName; method: string; request: unknown; traceparent?: string }
  | { kind: "upload"; file: ValueFile }
  | { kind: "download"; objectId: string }
  | ItemRequest;

/** A generator's item. With no value, it says that the generator has returned. */
export interface ItemRequest {
  kind: "item";
  position: number;
  value?: StoredText | ValueFile;
  holds?: string;
}

/** When a traced attempt started and ended, in milliseconds since 1970. */
export type Interval = [start: number, end: number];

/** A durable actor's state, and the IDs, joined, of the objects that it refers to. */
export interface ActorState {
  value: StoredText | ValueFile;
  holds?: string;
}

export interface Done {
  kind: "done";
  attempt: number;
  values: (StoredText | ValueFile)[];
  holds?: string;
  /** The time it took, less what it spent waiting for other tasks. */
  us: number;
  /** Present if it waited: the whole time. */
  wallUs?: number;
  state?: ActorState;
  ranMs?: Interval;
}

export interface Failed {
  kind: "failed";
  attempt: number;
  failure: Failure;
  us: number;
  /** False: do not retry. A number: retry after so many milliseconds. */
  retry?: false | number;
  state?: ActorState;
  ranMs?: Interval;
}

export type ApiMessage =
  /** With no request, it closes the session. */
  | { kind: "session"; attempt: number; request?: SessionRequest }
  | { kind: "call"; attempt: number; call: number; request: ApiRequest }
  /** Asks for the next message of a streamed reply, or ends the call. */
  | { kind: "next" | "hang-up"; attempt: number; call: number };

export type FromExecutor =
  | { kind: "loaded" }
  | { kind: "broken"; failure: Failure }
  | Done
  | Failed
  | { kind: "skipped"; attempts: number[] }
  | { kind: "waiting" | "resumed"; attempt: number }
  /** It has run long enough for its rate limits to count from now. */
  | { kind: "underway"; attempt: number }
  | { kind: "log"; attempt: number; entry: LogEntry }
  | { kind: "progress"; attempt: number; progress: Progress }
  | { kind: "memory"; rssBytes: number }
  | { kind: "span"; span: ExecutorSpan }
  /** An uncaught error is about to end the process. */
  | { kind: "fatal"; attempt?: number; message: string }
  | ApiMessage;

/** A clock that all processes of a machine share. */
export function monotonicMs(): number {
  const [seconds, nanoseconds] = process.hrtime();
  return seconds * 1000 + nanoseconds / 1e6;
}
