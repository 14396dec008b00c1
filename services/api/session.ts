import { setTimeout as sleep } from "node:timers/promises";
import { FleetError, hasReason } from "../../core/errors.js";
import { failureOf } from "../../core/failure.js";
import { type ObjectId, parseId, returnIds, type TaskId } from "../../core/ids.js";
import { checkLimit, LIMITS } from "../../core/limits.js";
import type { GroupChange, Refusal, SessionRequest, SessionResponse } from "../../proto/gen/index.js";
import { changeGroup } from "./handlers/group-service.js";
import type { CallContext } from "./namespace.js";
import { parseObjectIds } from "./objects/free.js";
import { type Answer, Interest } from "./objects/result-hub.js";
import { resultOf } from "./objects/results.js";
import type { PreparedTask } from "./submission/prepare.js";
import { type Order, type Receipts, submit } from "./submission/submit.js";

/** The stream under a session: gRPC, or the link to an executor. */
export interface SessionStream {
  /** Returns false if the reader is behind. The stream then calls `Session.drained` when it has caught up. */
  send(response: SessionResponse): boolean;
  /** Stops or resumes the delivery of requests. */
  throttle(stop: boolean): void;
  fail(error: unknown): void;
}

const RESPONSE_BYTES = 1024 * 1024;
/** A client that has more than this unanswered is not read from. The SDK keeps well below it. */
const MAX_BACKLOG = 16;
const FULL_RETRY_MS = 100;
/** The caller of a lone task is waiting for its result, so the acknowledgement may as well share that message. */
const ACK_PATIENCE_MS = 2;

const idsOf = ({ record, resolved }: PreparedTask) => returnIds(record.id, resolved.profile.returns);

/** Serves TaskService.Session. */
export class Session {
  private readonly values: Interest;
  private readonly readiness: Interest;
  private response: SessionResponse | undefined;
  private responseBytes = 0;
  private lateFlush: NodeJS.Timeout | undefined;
  /** Requests are recorded one after another, which is what keeps a caller's actor calls in order. */
  private recording: Promise<void> = Promise.resolve();
  private backlog = 0;
  private readerIsBehind = false;
  private throttled = false;
  private readonly warned = new Set<string>();
  private onIdle: (() => void) | undefined;

  constructor(
    private readonly context: CallContext,
    private readonly stream: SessionStream,
  ) {
    const interest = (values: boolean, list: "results" | "ready") =>
      new Interest(context.namespace.results, {
        values,
        answer: (id, answer) => this.answer(list, id, answer),
        failed: (error) => stream.fail(error),
      });
    this.values = interest(true, "results");
    this.readiness = interest(false, "ready");
  }

  receive(request: SessionRequest): void {
    try {
      for (const id of parseObjectIds(request.forget)) {
        this.values.forget(id);
        this.readiness.forget(id);
      }
      if (request.get?.length) void this.values.add(parseObjectIds(request.get));
      if (request.wait?.length) {
        void this.readiness
          .add(parseObjectIds(request.wait))
          .then(() => (this.outgoing().waitsRead = request.sequence));
      }
      checkLimit(this.values.size + this.readiness.size, LIMITS.waitsPerSession, "Objects that a session waits for");
      if (request.free?.length) this.context.namespace.delivered.add(parseObjectIds(request.free));
      if (request.groupChanges?.length) this.track(this.changeGroups(request.groupChanges));
      if (request.tasks?.length || request.puts?.length) {
        const parent = this.context.task?.id ?? parseId<TaskId>(request.parentId ?? "", "The parent ID");
        this.recording = this.recording.then(() => this.record(request, parent));
        this.track(this.recording);
      }
    } catch (error) {
      this.stream.fail(error);
    }
  }

  drained(): void {
    this.readerIsBehind = false;
    this.adjustThrottle();
    this.values.resume();
    this.readiness.resume();
  }

  /** The client has no more to send. Calls `end` when all that it asked for has been sent. */
  finish(end: () => void): void {
    this.onIdle = end;
    this.checkIdle();
  }

  close(): void {
    this.values.close();
    this.readiness.close();
  }

  private track(work: Promise<void>): void {
    this.backlog++;
    this.adjustThrottle();
    work.then(
      () => {
        this.backlog--;
        this.adjustThrottle();
        this.checkIdle();
      },
      (error: unknown) => this.stream.fail(error),
    );
  }

  /** Every request draws a reply, so one who does not read must not be read from either. */
  private adjustThrottle(): void {
    const stop = this.backlog >= MAX_BACKLOG || this.readerIsBehind;
    if (stop !== this.throttled) this.stream.throttle((this.throttled = stop));
  }

  private async record({ sequence, tasks = [], puts }: SessionRequest, parent: TaskId): Promise<void> {
    const expect = (task: PreparedTask) => {
      for (const id of idsOf(task)) this.values.expect(id);
    };
    const receipts = await this.submitWhenThereIsRoom({ parent, tasks, puts, atomic: false, expect });
    this.values.recorded();
    for (const position of [...receipts.duplicates, ...receipts.refusedTasks.keys()]) {
      const task = receipts.tasks[position];
      if (!task || task instanceof FleetError || !task.record.watched) continue;
      // The script subscribed us only to the tasks that it recorded.
      if (receipts.duplicates.has(position)) void this.values.add(idsOf(task));
      else for (const id of idsOf(task)) this.values.forget(id);
    }
    for (const warning of receipts.warnings) this.warn(warning, warning);
    const isLoneCall = tasks.length === 1 && !puts?.length && receipts.refusedTasks.size === 0;
    const resultIsNear = isLoneCall && tasks[0]?.deliver && this.values.size > 0;
    (this.outgoing(resultIsNear ? ACK_PATIENCE_MS : 0).acknowledgements ??= []).push({
      sequence,
      refusedTasks: refusals(receipts.refusedTasks),
      refusedPuts: refusals(receipts.refusedPuts),
    });
  }

  private async changeGroups(changes: readonly GroupChange[]): Promise<void> {
    checkLimit(changes.length, LIMITS.groupChangesPerRequest, "Changes to placement groups in one request");
    const replies = await Promise.all(changes.map((change) => changeGroup(this.context, change)));
    (this.outgoing().groupReplies ??= []).push(...replies);
  }

  private async submitWhenThereIsRoom(order: Order): Promise<Receipts> {
    for (let waitedMs = 0; ; waitedMs += FULL_RETRY_MS) {
      this.context.signal.throwIfAborted();
      try {
        return await submit(this.context, order);
      } catch (error) {
        if (!hasReason(error, "STORE_FULL")) throw error;
        if (waitedMs >= 2000) this.warn("full", `Submissions are waiting. ${error.message}`);
        await sleep(FULL_RETRY_MS);
      }
    }
  }

  private warn(topic: string, warning: string): void {
    if (this.warned.has(topic) || this.warned.size > 100) return;
    this.warned.add(topic);
    (this.outgoing().warnings ??= []).push(warning);
  }

  private answer(list: "results" | "ready", id: ObjectId, answer: Answer): void {
    (this.outgoing()[list] ??= []).push(resultOf(id, answer));
    this.responseBytes += answer.length + 64;
    if (this.responseBytes > RESPONSE_BYTES) this.flush();
  }

  /** The response that is being filled. It is sent at the end of this turn, unless all in it can wait. */
  private outgoing(patienceMs = 0): SessionResponse {
    if (patienceMs > 0 && !this.response) this.lateFlush = setTimeout(() => this.flush(), patienceMs);
    else if (!this.response || this.lateFlush) {
      clearTimeout(this.lateFlush);
      this.lateFlush = undefined;
      process.nextTick(() => this.flush());
    }
    this.response ??= {};
    return this.response;
  }

  private flush(): void {
    const { response } = this;
    if (!response || this.context.signal.aborted) return;
    [this.response, this.responseBytes, this.lateFlush] = [undefined, 0, undefined];
    if (!this.stream.send(response)) {
      this.readerIsBehind = true;
      this.adjustThrottle();
      this.values.pause();
      this.readiness.pause();
    }
    this.checkIdle();
  }

  private checkIdle(): void {
    if (this.backlog === 0 && !this.response && this.values.size + this.readiness.size === 0) this.onIdle?.();
  }
}

function refusals(errors: Map<number, FleetError>): Refusal[] | undefined {
  return errors.size === 0
    ? undefined
    : [...errors].map(([position, error]) => ({ position, failure: failureOf(error) }));
}
