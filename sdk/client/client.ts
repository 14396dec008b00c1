import { setTimeout as sleep } from "node:timers/promises";
import { FleetError, hasReason } from "../../core/errors.js";
import { type ObjectId, putId, type TaskId } from "../../core/ids.js";
import { OWNER_LEASE_MS } from "../../core/owners.js";
import { Turnstile } from "../../core/signals.js";
import { slices } from "../../core/slices.js";
import { encodeValue } from "../../core/values/codec.js";
import type { Group, GroupChange, Result, Value } from "../../proto/gen/index.js";
import type { MethodName, RequestOf, ResponseOf, ServiceName } from "../../proto/methods.js";
import type { Ref } from "../ref.js";
import type { Transport } from "../transport/transport.js";
import { Channel } from "./channel.js";
import { type Submission, whenSettled } from "./outbox.js";
import { buildSpec, type Call, Cargo } from "./spec.js";
import { getValues, type WaitLimits, waitUntilReady } from "./waits.js";

export interface ClientOptions {
  /** The task that this client's tasks and puts belong to: a random root, or the task that is running. */
  parent: TaskId;
  /** How long it keeps what it owns while it is silent. */
  leaseMs?: number;
  /** Wraps each wait for other tasks. */
  whileWaiting?<T>(wait: Promise<T>): Promise<T>;
}

const CLOSED = new FleetError("ABORTED", "The connection was closed, or the task that made this call has ended.");
/** Submissions that are unanswered for this long may be waiting for room in the store. */
const HELD_UP_MS = 1000;

/** One parent's dealings with the fleet. */
export class Client {
  /** Refusals that no caller has been told of. */
  readonly unheard = new Set<FleetError>();
  onRefusal: ((error: FleetError) => void) | undefined;
  /** Held while it owns something (sdk/owner.ts). */
  lease: { id: Promise<string>; release(): Promise<void> } | undefined;
  private readonly channel: Channel;
  private readonly downloads = new Turnstile(16);
  private tasks = 0;
  private puts = 0;
  private sequences = 0;
  private closedBy: FleetError | undefined;
  private heldUp: Promise<(id: string) => boolean> | undefined;

  constructor(
    readonly transport: Transport,
    private readonly options: ClientOptions,
  ) {
    this.channel = new Channel(transport, options.parent, (error) => {
      if (this.unheard.size < 100) this.unheard.add(error);
      this.onRefusal?.(error);
    });
  }

  get leaseMs(): number {
    return this.options.leaseMs ?? OWNER_LEASE_MS;
  }

  get unacknowledged(): number {
    return this.channel.outbox.size;
  }

  submit(call: Call, args: readonly unknown[]): Submission {
    if (this.closedBy) throw this.closedBy;
    const { id, spec, cargo } = buildSpec(call, args, this.options.parent, this.tasks);
    this.tasks++;
    const submission: Submission = { id, state: "queued", spec, bytes: cargo.bytes };
    if (cargo.uploads) submission.uploadBytes = cargo.uploads.reduce((sum, [, value]) => sum + value.data.length, 0);
    if (call.key) submission.keyed = true;
    this.channel.outbox.add(submission, cargo);
    return submission;
  }

  /** What identifies this parent's next sequence, so that a resend or a retried task finds the same run. */
  nextSequence(): { parentId: TaskId; counter: number } {
    if (this.closedBy) throw this.closedBy;
    return { parentId: this.options.parent, counter: this.sequences++ };
  }

  /** Submits a task, and resolves with its ID when it is stored. */
  async record(call: Call, args: readonly unknown[]): Promise<TaskId> {
    const submission = this.submit(call, args);
    await this.stored(submission);
    return submission.id;
  }

  async put(value: unknown): Promise<ObjectId> {
    const cargo = new Cargo();
    return this.putWire(cargo.load(encodeValue(value, "the value", false)), cargo);
  }

  /** Stores a value that is ready to travel, or has been uploaded. */
  async putWire(wire: Value, cargo = new Cargo()): Promise<ObjectId> {
    for (;;) {
      if (this.closedBy) throw this.closedBy;
      const index = this.puts++;
      const submission: Submission = {
        id: this.options.parent,
        state: "queued",
        put: { index, value: wire },
        bytes: cargo.bytes,
      };
      this.channel.outbox.add(submission, cargo);
      await new Promise<void>((resolve) => whenSettled(submission, resolve));
      if (!submission.error) return putId(this.options.parent, index);
      // An earlier attempt of this task put other bytes under that ID.
      if (!hasReason(submission.error, "ALREADY_EXISTS")) throw submission.error;
      cargo.uploads = undefined;
    }
  }

  get(refs: readonly Ref[], limits: WaitLimits): Promise<unknown[]> {
    if (refs.length === 0) return Promise.resolve([]);
    const download = (id: string, signal: AbortSignal) =>
      this.downloads.pass(() => this.transport.download(id, signal));
    return this.waiting(() => getValues(this.channel.reads, refs, limits, download));
  }

  /** Gives the Ref's result, still encoded, or its refusal, to `take` when it comes. */
  listen(ref: Ref, take: (outcome: Result | FleetError) => void): void {
    const fail = (error: FleetError) => take(this.heard(error) as FleetError);
    this.channel.reads.get({ refs: [ref], take: (_position, result) => take(result), fail });
  }

  /** Stops listening for these Refs, and cancels those of their tasks that no key could bring anybody back to. */
  async abandon(refs: readonly Ref[]): Promise<void> {
    this.channel.reads.drop(refs);
    await this.settled();
    for (const { submission } of refs) if (submission?.error) this.heard(submission.error);
    const ids = refs.flatMap(({ id, submission }) => (submission?.keyed || submission?.error ? [] : [id]));
    if (ids.length === 0 || this.closedBy) return;
    // This is tidying up, often after another error, which must not be hidden or kept waiting.
    await this.transport.call("TaskService", "Cancel", { ids }, AbortSignal.timeout(5000)).catch(() => {});
  }

  /** Sets `isReady` on the Refs that are. */
  wait(refs: readonly Ref[], count: number, limits: WaitLimits): Promise<void> {
    return this.waiting(() => waitUntilReady(this.channel.reads, refs, count, limits));
  }

  changeGroup(change: GroupChange): Promise<Group | undefined> {
    return this.closedBy ? Promise.reject(this.closedBy) : this.channel.groups.add(change);
  }

  /** For results that nobody can ask for again. */
  delivered(refs: readonly Ref[]): void {
    this.channel.release(refs.map((ref) => ref.id));
  }

  /**
   * The tasks that were given these objects must be recorded first, so that they hold on to them. If that takes long,
   * the other objects go ahead: they may be what takes up the room that the tasks are waiting for.
   */
  async free(ids: readonly string[]): Promise<void> {
    const send = async (some: readonly string[]) => {
      for (const objectIds of slices(some, 50_000)) await this.transport.call("ObjectService", "Free", { objectIds });
    };
    const settled = this.settled();
    const isMentioned = this.unacknowledged > 0 && (await Promise.race([settled, this.mentionsLater()]));
    if (!isMentioned) return send(ids);
    await send(ids.filter((id) => !isMentioned(id)));
    const rest = ids.filter(isMentioned);
    if (rest.length > 0) await settled.then(() => send(rest));
  }

  /** Makes a call that names these Refs, once their tasks are recorded. */
  async callAbout<S extends ServiceName, M extends MethodName<S>>(
    refs: readonly Ref[],
    service: S,
    method: M,
    request: RequestOf<S, M>,
  ): Promise<ResponseOf<S, M>> {
    for (const { submission } of refs) await this.stored(submission);
    return this.transport.call(service, method, request);
  }

  /** Resolves when all that was submitted so far is stored or refused. */
  settled(): Promise<void> {
    return new Promise((resolve) => whenSettled(this.channel.outbox.last, resolve));
  }

  async flush(): Promise<void> {
    await this.settled();
    const [first] = this.unheard;
    this.unheard.clear();
    if (first) throw first;
  }

  close(reason = CLOSED): void {
    if (this.closedBy) return;
    this.closedBy = reason;
    this.channel.close(reason);
    this.transport.close();
  }

  /** For any wait on other tasks: inside a task, its CPU is given back meanwhile. */
  waiting<T>(start: () => Promise<T>): Promise<T> {
    if (this.closedBy) return Promise.reject(this.closedBy);
    const wait = this.hearing(start());
    return this.options.whileWaiting?.(wait) ?? wait;
  }

  /** Resolves when the submission is stored, or rejects with its refusal. */
  async stored(submission: Submission | undefined): Promise<void> {
    await new Promise<void>((resolve) => whenSettled(submission, resolve));
    if (submission?.error) throw this.heard(submission.error);
  }

  /** One pass over the outbox serves all who ask meanwhile. */
  private mentionsLater(): Promise<(id: string) => boolean> {
    this.heldUp ??= sleep(HELD_UP_MS, undefined, { ref: false }).then(() => {
      this.heldUp = undefined;
      return this.channel.outbox.mentions();
    });
    return this.heldUp;
  }

  private async hearing<T>(wait: Promise<T>): Promise<T> {
    try {
      return await wait;
    } catch (error) {
      // It was made when a reply arrived. From here, its stack has the lines that await it.
      if (error instanceof FleetError && error !== this.closedBy) Error.captureStackTrace(error);
      throw this.heard(error);
    }
  }

  private heard(error: unknown): unknown {
    this.unheard.delete(error as FleetError);
    return error;
  }
}
