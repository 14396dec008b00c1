import { FleetError } from "../../core/errors.js";
import { errorOf } from "../../core/failure.js";
import { rowKey, type TaskId } from "../../core/ids.js";
import { Turnstile } from "../../core/signals.js";
import type { Acknowledgement, SessionPut, SessionRequest, TaskSpec } from "../../proto/gen/index.js";
import type { Transport } from "../transport/transport.js";
import type { Cargo } from "./spec.js";

/** A task or a put, from its call until the gateway has answered. */
export interface Submission {
  id: TaskId;
  state: "uploading" | "queued" | "sent" | "settled";
  /** One of these, until it is settled. */
  spec?: TaskSpec;
  put?: SessionPut;
  bytes: number;
  uploadBytes?: number;
  keyed?: boolean;
  /** Why it was refused. */
  error?: FleetError;
  listeners?: (() => void)[];
}

interface Frame {
  request: SessionRequest;
  tasks: Submission[];
  puts: Submission[];
}

/** One frame is being recorded while the next waits at the gateway; calls made meanwhile share a third. */
const WINDOW = 2;
const FRAME_ITEMS = 500;
const FRAME_BYTES = 2 * 1024 * 1024;
const REMEMBERED_REFUSALS = 10_000;

export function whenSettled(submission: Submission | undefined, listener: () => void): void {
  if (!submission || submission.state === "settled") listener();
  else (submission.listeners ??= []).push(listener);
}

/** What a client has submitted and the gateway has not yet acknowledged, in order. */
export class Outbox {
  /** The latest submission; all before it are settled when it is. */
  last: Submission | undefined;
  size = 0;
  private queue: Submission[] = [];
  private next = 0;
  private frames: Frame[] = [];
  private readonly refused = new Map<string, FleetError>();
  private readonly uploads = new Turnstile(4);

  constructor(
    private readonly transport: Transport,
    private readonly parentId: TaskId,
    private readonly listener: { ready(): void; refused(error: FleetError): void },
  ) {}

  add(submission: Submission, { uploads }: Cargo): void {
    this.queue.push(submission);
    this.last = submission;
    this.size++;
    if (!uploads) return this.listener.ready();
    submission.state = "uploading";
    const sent = uploads.map(async ([wire, value]) => {
      wire.upload = await this.uploads.pass(() => this.transport.upload(value));
    });
    void Promise.all(sent)
      .catch((error: unknown) => {
        submission.error ??= asFleetError(error);
      })
      .then(() => {
        if (submission.state === "uploading") submission.state = "queued";
        this.listener.ready();
      });
  }

  /** The next request to send, if the window has room. */
  cut(sequence: number): SessionRequest | undefined {
    if (this.frames.length >= WINDOW) return undefined;
    const [tasks, puts] = [[] as Submission[], [] as Submission[]];
    for (let bytes = 0; bytes < FRAME_BYTES && tasks.length + puts.length < FRAME_ITEMS; this.next++) {
      const submission = this.queue[this.next];
      if (!submission || submission.state === "uploading") break;
      if (submission.error) {
        // It is settled in its turn, so that `last` stays the last.
        if (this.frames.length + tasks.length + puts.length > 0) break;
        this.settle(submission, submission.error);
        continue;
      }
      submission.state = "sent";
      (submission.spec ? tasks : puts).push(submission);
      bytes += submission.bytes;
    }
    if (this.next > this.queue.length / 2) [this.queue, this.next] = [this.queue.slice(this.next), 0];
    if (tasks.length + puts.length === 0) return undefined;
    const request = {
      sequence,
      parentId: this.parentId,
      tasks: tasks.map((task) => task.spec as TaskSpec),
      puts: puts.map((put) => put.put as SessionPut),
    };
    this.frames.push({ request, tasks, puts });
    return request;
  }

  /** The requests to send again on a new stream. */
  unacknowledged(): SessionRequest[] {
    return this.frames.map((frame) => frame.request);
  }

  acknowledge({ sequence, refusedTasks = [], refusedPuts = [] }: Acknowledgement): void {
    const frame = this.frames[0];
    if (!frame || frame.request.sequence !== sequence) return;
    this.frames.shift();
    for (const [list, refusals] of [
      [frame.tasks, refusedTasks],
      [frame.puts, refusedPuts],
    ] as const) {
      const failures = new Map(refusals.map(({ position = 0, failure = {} }) => [position, failure]));
      for (const [position, submission] of list.entries()) {
        const failure = failures.get(position);
        this.settle(submission, failure && (this.refusedInput(submission) ?? errorOf(failure)));
      }
    }
  }

  /** Tells whether a submission that is now unsettled makes an object, or refers to it. */
  mentions(): (id: string) => boolean {
    const [made, named] = [new Set<string>(), new Set<string | undefined>()];
    for (const { id, spec, put } of this.unsettled()) {
      if (spec) made.add(rowKey(id));
      for (const { objectId, slots = [], holds = [] } of spec?.args ?? [put?.value ?? {}]) {
        for (const other of [objectId, ...slots.map((slot) => slot.objectId), ...holds]) named.add(other);
      }
    }
    return (id) => named.has(id) || made.has(rowKey(id as TaskId));
  }

  failAll(error: FleetError): void {
    const all = this.unsettled();
    [this.frames, this.queue, this.next] = [[], [], 0];
    for (const submission of all) this.settle(submission, error);
  }

  private unsettled(): Submission[] {
    return [...this.frames.flatMap((frame) => [...frame.tasks, ...frame.puts]), ...this.queue.slice(this.next)];
  }

  /** A task that depends on a refused one is refused for the same reason, which says more than "unknown reference". */
  private refusedInput({ spec }: Submission): FleetError | undefined {
    const ids = (spec?.args ?? []).flatMap((arg) => [arg.objectId, ...(arg.slots ?? []).map((slot) => slot.objectId)]);
    return ids.map((id) => id && this.refused.get(rowKey(id as TaskId))).find(Boolean) || undefined;
  }

  private settle(submission: Submission, error: FleetError | undefined): void {
    const { listeners = [], spec } = submission;
    submission.state = "settled";
    submission.spec = submission.put = submission.listeners = undefined;
    this.size--;
    if (error) submission.error = error;
    if (error && spec) {
      if (this.refused.size >= REMEMBERED_REFUSALS) this.refused.clear();
      this.refused.set(rowKey(submission.id), error);
      this.listener.refused(error);
    }
    for (const listener of listeners) listener();
  }
}

export function asFleetError(error: unknown): FleetError {
  return error instanceof FleetError ? error : new FleetError("INTERNAL", String(error), { cause: error });
}
