// What each script in lua/ takes and replies. An empty Lua table arrives as an array, also where a map is meant.
import type { ObjectId, TaskId } from "../../core/ids.js";
import type { ShapeDemand } from "../../core/scheduling/autoscaling.js";
import type { Destination, Traveller } from "../../core/scheduling/global-scheduler.js";
import type { Resources } from "../../core/scheduling/resources.js";
import type { FlowExtra } from "../../core/tasks/flow.js";
import type { StateBit, WaitKind } from "../../core/tasks/states.js";
import type { StoredText } from "../../core/values/stored.js";
import type { Failure, Overlap, Progress } from "../../proto/gen/index.js";
import type { GroupScripts, StoredGroup } from "./groups.js";
import type { NodeActivity, NodeRecord, NodeReport, Outcome, QueueNews, Sample } from "./node-protocol.js";
import type { OperationScripts } from "./operation-scripts.js";
import type { ScheduleRecord } from "./schedules.js";

/** Names the attempt on whose behalf something is written. */
export interface Fence {
  key: string;
  node: string;
  token: number;
}

/** The fields of a row that few tasks have. */
export interface RowExtra extends FlowExtra {
  /** The hash of its idempotency key. */
  key?: string;
  /** The node that it is placed on. With `strict` it runs nowhere else; with `movable` an idle node may take it. */
  home?: string;
  strict?: boolean;
  movable?: boolean;
  /** It goes to the nodes in turn. */
  spread?: boolean;
  /** It shares no batch. */
  alone?: boolean;
  notBefore?: number;
  cacheKey?: string;
  cacheMs?: number;
  /** Pinned until the rest of its batch is recorded. */
  staged?: boolean;
  /** It runs nowhere: it is done as soon as it is ready (core/tasks/gate.ts). */
  gate?: boolean;
  /** It joins its lane at the front. */
  urgent?: boolean;
  /** It is an actor's life, with this `name`, and ends with this `creator`. */
  life?: boolean;
  name?: string;
  creator?: string;
  /** It is a call to the actor with this row key, from this `caller`. */
  actor?: string;
  caller?: string;
  crashes?: number;
  items?: number;
  logs?: number;
  progress?: Progress;
}

export interface TaskRecord {
  id: TaskId;
  profile: string;
  spec: string;
  /** Object IDs, joined: `inputs` whose values it takes, the rest of the `awaited`, then those that it only holds. */
  needs?: string;
  inputs?: number;
  awaited?: number;
  owns?: [ObjectId, StoredText][];
  extra?: RowExtra;
  watched?: boolean;
  transient?: boolean;
  /** Its name and key, as a search sees them. */
  label?: string;
}

export interface PutRecord {
  id: ObjectId;
  text: StoredText;
  holds?: string;
}

export interface Submission {
  tasks: TaskRecord[];
  puts: PutRecord[];
  profiles: Record<string, string>;
  atomic: boolean;
  /** The deployment that the caller took to be current, unless its tasks are pinned to one. */
  version?: string;
  fence?: Fence;
  /** Who watches its tasks, if a chore is to record them. */
  subscriber?: string;
}

export type VerdictWord =
  "duplicate" | "key-taken" | "no-actor" | "group" | "name-taken" | "upload-gone" | "unknown" | "expired" | "taken";
export type Exception = [position: number, word: VerdictWord, id?: ObjectId];
export type Verdict =
  { outdated: true } | { stale: true } | { tasks: Exception[]; puts: Exception[]; unserved?: string[] };

export type ReadReply = StoredText | "?pending" | "?ready" | "?unknown" | "?gone";

export interface Row {
  key: string;
  head: string;
  state: StateBit;
  wait: WaitKind;
  keep: number;
  profile: string;
  node: string;
  token: number;
  attempts: number;
  missing: number;
  submittedAt: number;
  readyAt: number;
  startedAt: number;
  endedAt: number;
  extra: RowExtra;
}

/** A limit, or with no `max` a pause. */
export interface ThrottleState {
  scope: string;
  key?: string;
  used: number;
  max?: number;
  perMs?: number;
  unit?: string;
  pausedUntil?: number;
  holding: boolean;
}

export interface Described {
  row: Row;
  spec: string;
  profileText: string;
  history: [number: number, node: string, token: number, startedAt: number, endedAt: number, failure: StoredText][];
  failure?: StoredText;
  preview?: StoredText;
  blockers: TaskId[];
  throttle?: ThrottleState;
  /** Its placement group, while it waits for its turn there. */
  group?: StoredGroup;
  now: number;
}

/** A streaming dataflow, and its latest checkpoint. */
export interface StreamRecord {
  taskId: TaskId;
  progress?: { version: number; read: number; late: number; ended: boolean };
  savedAt?: number;
}

export interface DescribedActor {
  row: Row;
  profileText: string;
  failure?: StoredText;
  queued: number;
}

export interface OutputQuery {
  items?: { position: number; cuts: number };
  logs?: number;
}

export interface OutputPage {
  /** Of the task's first return. */
  id: ObjectId;
  ended: boolean;
  dropped: boolean;
  failure?: StoredText;
  progress?: Progress;
  /** Of the first of the items or log entries. */
  position?: number;
  items?: [ObjectId, StoredText][];
  cuts?: number;
  more?: boolean;
  logs?: string[];
}

type Script<Input, Reply> = { input: Input; reply: Reply };

export interface Scripts extends OperationScripts, GroupScripts {
  submit: Script<{ submissions: Submission[]; subscriber: string; report?: NodeReport; mode?: "check" }, Verdict[]>;
  stage: Script<
    | { batch: string; position: number; part: Submission | { unpin: string[] } }
    | { batch: string; parts: number; profiles: Record<string, string>; fence?: Fence },
    "ok" | "stale" | "expired" | "outdated"
  >;
  read: Script<{ ids: ObjectId[]; subscriber: string; values: boolean }, ReadReply[]>;
  free: Script<{ ids: ObjectId[]; fence?: Fence }, "ok" | "stale">;
  cancel: Script<{ keys: string[]; fence?: Fence }, { cancelled: number } | { unknown: number } | { stale: true }>;
  describe: Script<{ keys: string[] }, (Described | false)[]>;
  actors: Script<{ key: string } | { name: string } | { cursor: string }, { cursor: string; actors: DescribedActor[] }>;
  pause: Script<{ name: string; key?: string; paused: boolean }, "ok">;
  throttles: Script<{ cursor: string }, { cursor: string; throttles: ThrottleState[] }>;
  output: Script<{ key: string } & OutputQuery, OutputPage | false>;
  yield: Script<{ fence: Fence; from: number; items: PutRecord[]; last: boolean }, "ok" | "stale" | "upload-gone">;
  "put-schedule": Script<
    { name: string; definition?: string; timetable?: string; overlap?: Overlap; next?: number; most?: number },
    { existed?: boolean; next?: number; full?: boolean }
  >;
  "due-schedules": Script<object, { now: number; schedules: ScheduleRecord[]; nextAt?: number }>;
  tick: Script<
    { name: string } & (
      | { due: number; tick?: number; next: number }
      | { fired: number; task?: string; failure?: Failure }
    ),
    "ok"
  >;
  snapshot: Script<{ keys: string[] } | { cursor: string }, { cursor: string; changes: string[] }>;
  follow: Script<
    { epoch?: number; position?: number },
    { tooOld: true } | { epoch: number; position: number; changes: string[] }
  >;
  stream: Script<
    { name: string } & (
      | { reset: true }
      | { fence: Fence; taskId: TaskId; limit: number }
      | { fence: Fence; checkpoint: ObjectId; progress: StreamRecord["progress"] }
    ),
    { checkpoint?: ObjectId; refused?: "stale" | "taken" | "expired" | "full" }
  >;
  deploy: Script<{ version: string; manifest: string; functions: number; blobs: StoredText[] }, "ok" | "upload-gone">;
  rollback: Script<{ version: string }, "ok" | "unknown">;
  "reserve-blob": Script<{ key: string; lifeMs: number }, "ok">;
  "renew-owner": Script<{ owner: string; leaseMs: number }, "ok">;
  "release-owner": Script<{ owner: string }, "ok">;

  heartbeat: Script<
    {
      report: NodeReport;
      record: NodeRecord;
      activity: NodeActivity;
      draining: boolean;
      join?: { total: Resources; size: string };
    },
    { dead: true } | { sequence: number; draining?: boolean; reserved?: Resources; queues: QueueNews[]; restMs: number }
  >;
  claim: Script<{ ticket: string; report: NodeReport }, { claimed: number; sequence: number; left: boolean }>;
  commit: Script<{ report: NodeReport; outcomes: Outcome[]; closed: number[]; samples: Sample[] }, "ok" | "dead">;
  resync: Script<{ node: string; upTo: number; tokens: number[]; held: [string, number][] }, number[]>;
  drain: Script<{ node: string; idleMs?: number }, "ok" | "busy" | "unknown">;
  demand: Script<{ aheadMs: number }, ShapeDemand[]>;
  leave: Script<{ node: string }, "ok">;

  chores: Script<object, boolean>;
  maintain: Script<object, { nextTimerMs?: number; chores: boolean }>;
  route: Script<
    { routes: ({ key: string } & Partial<Destination>)[] },
    { tasks: (Traveller & { key: string })[]; more: boolean }
  >;
  reissue: Script<{ tickets: string[] }, "ok">;
  sweep: Script<
    { cursor: string; profileCursor: string; retentionMs: number },
    { cursor: string; profileCursor: string; rows: number }
  >;
  trim: Script<{ keep: number }, number>;
}
