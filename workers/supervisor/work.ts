import { type ObjectId, rowKey, type TaskId } from "../../core/ids.js";
import type { LocalTask } from "../../core/scheduling/local-policy.js";
import type { Resources } from "../../core/scheduling/resources.js";
import { type Profile, runsOnce } from "../../core/tasks/profile.js";
import type { BlobPointer } from "../../core/values/stored.js";
import type { Claim, ClaimedTask } from "../../services/store/node-protocol.js";
import type { Interval } from "../link/messages.js";
import type { ExecutorProcess } from "./executors/process.js";
import type { Notes } from "./outcomes/notes.js";

let handles = 0;

/** A claimed task, as its supervisor tracks it. */
export class Attempt {
  /** The number by which its executor knows it. */
  readonly handle = handles++;
  readonly id: TaskId;
  readonly key: string;
  /** "pending" from its claim until it first waits or ends; the executor does not say when it starts. */
  state: "pending" | "waiting" | "resumed" | "ended" = "pending";
  /** Its outcome is decided, though its code may still be running. */
  reported = false;
  ranMs: Interval | undefined;
  /** Once its executor has said that it ended: how long it held the CPU, and how long it took in all. */
  busyUs = -1;
  wallUs = 0;
  cancelTimer: (() => void) | undefined;
  notes: Notes | undefined;

  constructor(
    readonly claimed: ClaimedTask,
    readonly profile: Profile,
    readonly work: Work,
  ) {
    this.id = claimed[0];
    this.key = rowKey(this.id);
  }

  get number(): number {
    return this.claimed[3];
  }

  get mayHaveStarted(): boolean {
    return this.work.sentAtMs > 0 && (this.state !== "pending" || this.work.current === this);
  }

  /** For messages: `Task resize (5f3a…)`. */
  get label(): string {
    return `Task ${this.profile.function} (${this.id})`;
  }
}

/** Attempts that run one after another on one executor, and together hold one task's demand. */
export class Work implements LocalTask {
  readonly attempts: Attempt[];
  readonly profile: Profile;
  readonly function: string;
  readonly demand: Resources;
  /** It must not share a busy executor: a crash could not be blamed, or could not be retried. */
  readonly isolated: boolean;
  /** Object IDs and their stored texts, in turn. */
  inputs: string[] = [];
  /** The blobs among the inputs. */
  readonly blobs = new Map<ObjectId, BlobPointer>();
  objects: ObjectId[] = [];
  /** Whether its inputs have been read. */
  prepared = false;
  executor: ExecutorProcess | undefined;
  /** On a node with GPUs, from its start: those that it may use, as CUDA_VISIBLE_DEVICES lists them. */
  devices: string | undefined;
  /** When the local scheduler started it. */
  startedAt = 0;
  /** Whether it has been sent to its executor, and whether its start-by time has passed since. */
  sent = false;
  overdue = false;
  /** It is calls to an actor that is here. */
  callsActor = false;
  /** For calls to an actor: resolves when the outcomes so far are in the committer's queue. */
  inOrder: Promise<void> | undefined;
  readonly claimedAtMs = Date.now();
  sentAtMs = 0;
  /** How long its attempts that have ended held the CPU. */
  busyMs = 0;
  /** How many of its attempts are pending or resumed, and how many wait for other tasks. */
  active: number;
  waiting = 0;
  private cursor = 0;

  constructor(
    readonly claim: Claim,
    tasks: readonly ClaimedTask[],
    profileOf: (id: string) => Profile,
  ) {
    this.attempts = tasks.map((task) => new Attempt(task, profileOf(task[1]), this));
    this.profile = (this.attempts[0] as Attempt).profile;
    this.function = this.profile.function;
    this.demand = this.profile.demand;
    this.isolated = claim.alone || runsOnce(this.profile);
    this.active = tasks.length;
  }

  /** The first pending attempt: the only pending one that can have started. */
  get current(): Attempt | undefined {
    while (this.cursor < this.attempts.length && this.attempts[this.cursor]?.state !== "pending") this.cursor++;
    return this.attempts[this.cursor];
  }

  /** Names the executors that can run it. CUDA reads its variable once in a process, so the devices are part of that. */
  get pool(): string {
    return this.devices ? `${this.profile.pool}/${this.devices}` : this.profile.pool;
  }

  get isOver(): boolean {
    return this.active + this.waiting === 0;
  }

  move(attempt: Attempt, state: Attempt["state"]): void {
    this.count(attempt.state, -1);
    this.count(state, 1);
    attempt.state = state;
  }

  private count(state: Attempt["state"], change: number): void {
    if (state === "waiting") this.waiting += change;
    else if (state !== "ended") this.active += change;
  }
}
