// What a node and the store's scripts tell each other.
import type { Counters } from "../../core/activity.js";
import type { TaskId } from "../../core/ids.js";
import type { Resources } from "../../core/scheduling/resources.js";
import type { Holding } from "../../core/scheduling/starvation.js";
import type { StoredText } from "../../core/values/stored.js";
import type { Progress } from "../../proto/gen/index.js";

/** Work that is expected to take no longer is about to end, so the next batch may already be claimed. */
export const QUICK_US = 35_000;

/** A node that a ticket has filled pulls no other from that queue for this long. Its commits claim the next batches. */
export const TURN_MS = 200;

/** A node's offer: what it has free, having seen its messages up to number `seen`. */
export interface NodeReport {
  node: string;
  seen: number;
  free: Resources;
  /** The CPU that quick batches hold. The node takes one more batch for each. */
  ending?: number;
  /** Redis is too full for BullMQ to deliver, so the node takes backlogs by hand-off. */
  unticketed?: true;
  /** What it has kept out of `free` for placement groups, and what their tasks hold, by bundle. */
  withheld?: Resources;
  used?: Record<string, Resources>;
}

/** What a node says about itself, for listings. */
export interface NodeRecord {
  name?: string;
  host: string;
  pid: number;
  fetchedBytes: number;
  executors: number;
  /** Of taskfleet. */
  version: string;
  /** What its running work holds, outside placement groups. */
  holdings?: Holding[];
}

/** An attempt, or a run of them, by the node's clock. */
export type Span = [
  pid: number,
  name: string,
  startedAtMs: number,
  endedAtMs: number,
  attempts: number,
  failed: number,
  task: TaskId,
];

/** What a node has done since its last heartbeat. */
export interface NodeActivity {
  beat: number;
  sentAtMs: number;
  timings: [name: string, counters: Counters][];
  ended: Span[];
  running: Span[];
}

export interface QueueNews {
  name: string;
  demand: Resources;
  /** How long its backlog has gone unserved. */
  waitedMs?: number;
}

export type ClaimedTask = [
  id: TaskId,
  profile: string,
  spec: string,
  attempt: number,
  submittedAtMs: number,
  readyAtMs: number,
];

export interface Claim {
  kind: "claim";
  token: number;
  /** Redis's clock. */
  at: number;
  /** The tasks run in turn and share one task's demand. Otherwise each holds its own. */
  serial: boolean;
  /** Its tasks are suspected of a crash, and must not share an executor. */
  alone: boolean;
  /** 0 if the function has not been measured. */
  expectedUs: number;
  profiles: Record<string, string>;
  tasks: ClaimedTask[];
  /** Object IDs and their stored texts, in turn. An input that is in neither list comes from an earlier task here. */
  inputs?: string[];
  /** The IDs, joined, of inputs that did not fit. */
  unread?: string;
  /** The bundle whose room it takes: its group's ID, ":" and its index. */
  bundle?: string;
  /** For calls to an actor: the row key and the token of the incarnation that they are for. */
  actor?: [key: string, token: number];
}

/** Numbered by `token`, without gaps. */
export type NodeMessage =
  | Claim
  | { kind: "reserved"; token: number; reserved?: Resources }
  | { kind: "revoke"; token: number; task: TaskId; claim: number };

export type Blame = "charged" | "suspect" | "blameless";

/** How an attempt ended. With neither `values` nor `failure`, it never started. */
export interface Outcome {
  key: string;
  token: number;
  /** How long ago it started. */
  ageMs?: number;
  values?: StoredText[];
  holds?: string;
  failure?: StoredText;
  /** Absent if the failure is not to be retried. */
  retryInMs?: number;
  /** The error itself named that wait. */
  toldToWait?: boolean;
  /** Not an end: it has run long enough for its rate limits to count from now. */
  underway?: boolean;
  /** Not an end either: log entries, as JSON, and its latest progress. */
  logs?: string[];
  progress?: Progress;
  /** Present if the process died. */
  blame?: Blame;
  /** A durable actor's state after this call, and the objects that it refers to. */
  state?: StoredText;
  stateHolds?: string;
  /** It is a durable actor's life, and was unloaded. */
  asleep?: boolean;
}

/** The mean of some runs of a function. */
export interface Sample {
  name: string;
  us: number;
  bytes: number;
  direct: boolean;
}
