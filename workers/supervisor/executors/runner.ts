import { after } from "../../../core/signals.js";
import { formatDuration } from "../../../core/units.js";
import type { Failure } from "../../../proto/gen/index.js";
import type { Namespace } from "../../../services/api/namespace.js";
import { tracer } from "../../../services/host/tracing.js";
import { type ApiMessage, type FromExecutor, monotonicMs, type RunTask } from "../../link/messages.js";
import type { WorkerCaches } from "../caches.js";
import type { Attempts } from "../outcomes/attempts.js";
import type { Committer } from "../outcomes/committer.js";
import { Endings } from "../outcomes/endings.js";
import { Notes } from "../outcomes/notes.js";
import { relaySpan } from "../outcomes/tracing.js";
import { removeFolder } from "../scratch.js";
import type { Attempt, Work } from "../work.js";
import { ExecutorApi } from "./api.js";
import { apportionBlame } from "./crash.js";
import { ExecutorPool } from "./pool.js";
import type { ExecutorListener, ExecutorProcess } from "./process.js";
import { Residents } from "./residents.js";

export interface RunnerContext extends WorkerCaches {
  node: string;
  namespace: Namespace;
  attempts: Attempts;
  committer: Committer;
  /** Some attempt of this work has changed state. */
  changed(work: Work): void;
}

/** After this long an executor starts nothing more of a batch, and the rest goes back to the queue. */
const START_BY_MS = 60;

/** Runs work on executors, and turns what they report, or their death, into outcomes. */
export class Runner implements ExecutorListener {
  readonly pool: ExecutorPool;
  readonly residents: Residents;
  private readonly apis = new Map<Attempt, ExecutorApi>();
  private readonly endings: Endings;
  private readonly deadlines = new Map<Work, NodeJS.Timeout>();

  constructor(private readonly context: RunnerContext) {
    const { options, scratch, environments } = context;
    const prepare = ({ profile, devices }: Work) => environments.prepare(context.namespace, profile, devices);
    this.pool = new ExecutorPool(options, scratch, prepare, this);
    this.endings = new Endings(context);
    this.residents = new Residents(options.actorIdleMs, {
      deliver: (work, life) => {
        this.pool.place(work, life.work.executor);
        this.send(work, life);
      },
      giveBack: (work) => this.reject(work),
      idle: (life) => {
        if (life.profile.actor?.durable) context.attempts.decide(life, { asleep: true });
        else context.attempts.crash(life, "ended because its worker was shutting down.", "blameless");
        this.abort(life, { reason: "ACTOR_DIED", message: "The actor is being unloaded." });
      },
    });
  }

  start(work: Work): void {
    if (work.claim.actor) this.residents.call(work);
    else if (this.pool.place(work).loaded) this.send(work);
  }

  /** Ends work that never reached an executor. A failure means that one of its inputs cannot be had. */
  reject(work: Work, failure?: Failure): void {
    const { attempts } = this.context;
    for (const attempt of work.attempts) {
      if (!failure) attempts.handBack(attempt);
      else if (work.attempts.length === 1) attempts.fail(attempt, failure);
      else attempts.crash(attempt, "was in a batch that lacked an input, and runs alone next.", "suspect");
    }
    for (const attempt of work.attempts) this.end(attempt);
  }

  /** Stops an attempt whose outcome is decided: by its signal, and failing that with its executor. */
  abort(attempt: Attempt, failure: Failure): void {
    const { executor, sent } = attempt.work;
    if (attempt.state === "ended") return;
    if (!executor || !sent) return this.end(attempt);
    if (attempt.profile.actor && !executor.isShared) return executor.kill("its actor was killed");
    executor.send({ kind: "abort", attempt: attempt.handle, failure });
    attempt.cancelTimer?.();
    attempt.cancelTimer = after(this.context.options.killAfterMs, () => {
      executor.kill(`task ${attempt.id} did not stop when told to`);
    });
  }

  message(executor: ExecutorProcess, message: FromExecutor): void {
    switch (message.kind) {
      case "loaded":
        executor.loaded = true;
        for (const work of executor.works) this.send(work);
        return;
      case "broken":
        executor.retired = true;
        for (const work of executor.works) this.failToLoad(work, message.failure);
        return executor.kill("its module did not load");
      case "memory":
        return this.pool.weigh(executor, message.rssBytes);
      case "span":
        return tracer && relaySpan(tracer, message.span);
      case "fatal":
        executor.fatal = message;
        return;
      case "skipped":
        for (const handle of message.attempts) this.takeBack(this.context.attempts.live.get(handle));
        return;
      default:
        return this.aboutAttempt(executor, message);
    }
  }

  drained(executor: ExecutorProcess): void {
    for (const [attempt, api] of this.apis) if (attempt.work.executor === executor) api.drained();
  }

  exited(executor: ExecutorProcess, how: string): void {
    const { attempts, namespace } = this.context;
    this.pool.executors.delete(executor);
    const cause = executor.fatal ? `died of an uncaught error: ${executor.fatal.message}` : `${how}.`;
    const story = executor.killedFor ? `was stopped because ${executor.killedFor}.` : cause;
    if (executor.works.size > 0 && !executor.killedFor)
      namespace.store.log.warn({ executor: executor.pid }, `an executor ${story}`);
    const verdicts = apportionBlame(executor);
    for (const [attempt, blame] of verdicts) {
      if (blame) attempts.crash(attempt, `ended because its executor ${story}`, blame);
      else attempts.handBack(attempt);
    }
    for (const attempt of verdicts.keys()) this.end(attempt);
    void this.endings.finishWith(executor).then(() => removeFolder(executor.spool));
  }

  private failToLoad(work: Work, failure: Failure): void {
    for (const attempt of work.attempts) this.context.attempts.fail(attempt, failure);
    for (const attempt of work.attempts) this.end(attempt);
  }

  /** `life` is the actor that the work is for. */
  private send(work: Work, life?: Attempt): void {
    const { cache, node } = this.context;
    const tasks: RunTask[] = [];
    for (const { state, handle, claimed } of work.attempts) {
      if (state === "pending") tasks.push([handle, claimed[0], claimed[1], claimed[2], claimed[3]]);
    }
    const files = Object.fromEntries([...work.blobs.values()].map(({ sha256 }) => [sha256, cache.fileOf(sha256)]));
    const stopOnWait = Object.keys(work.demand).length > 1;
    const { inputs, claim } = work;
    const startBy = monotonicMs() + START_BY_MS;
    const actor = life && { life: life.handle, inTurn: claim.serial };
    work.executor?.send({
      kind: "run",
      node,
      actor,
      tasks,
      profiles: claim.profiles,
      inputs,
      files,
      startBy,
      stopOnWait,
    });
    work.sent = true;
    work.sentAtMs = Date.now();
    if (tasks.length > 1 || claim.expectedUs > 0) this.watchDeadline(work, startBy);
    this.startClock(work.current);
  }

  private watchDeadline(work: Work, startBy: number): void {
    const check = () => {
      work.overdue = true;
      // Read in this order, the journal shows every attempt but the current one that can have started.
      if (monotonicMs() <= startBy || !work.executor?.readJournal()) return this.watchDeadline(work, startBy);
      const { current } = work;
      if (!current) return;
      this.context.committer.measure(current.profile.function, START_BY_MS * 1000, 0, true);
      for (const attempt of work.attempts)
        if (attempt.state === "pending" && attempt !== current) this.takeBack(attempt);
    };
    this.deadlines.set(work, setTimeout(check, Math.max(1, startBy - monotonicMs() + 1)));
  }

  private takeBack(attempt: Attempt | undefined): void {
    if (!attempt) return;
    this.context.attempts.handBack(attempt);
    this.end(attempt);
  }

  private startClock(attempt: Attempt | undefined): void {
    if (!attempt?.profile.timeoutMs || attempt.cancelTimer || !attempt.work.sent) return;
    const { timeoutMs } = attempt.profile;
    attempt.cancelTimer = after(timeoutMs, () => {
      // It may have ended in time, with its executor too busy since to say so.
      attempt.work.executor?.readJournal();
      if (attempt.state === "ended") return;
      const message = `${attempt.label} did not finish within its timeout of ${formatDuration(timeoutMs)}.`;
      const failure = { reason: "TASK_TIMED_OUT", message, taskId: attempt.id };
      this.context.attempts.fail(attempt, failure);
      this.abort(attempt, failure);
    });
  }

  private aboutAttempt(executor: ExecutorProcess, message: Extract<FromExecutor, { attempt: number }>): void {
    const attempt = this.context.attempts.live.get(message.attempt);
    if (attempt?.work.executor !== executor) return;
    switch (message.kind) {
      case "done":
      case "failed":
        attempt.ranMs = message.ranMs;
        attempt.busyUs = message.us;
        attempt.wallUs = (message.kind === "done" && message.wallUs) || message.us;
        this.endings.record(attempt, executor, message);
        return this.end(attempt);
      case "log":
        return this.notesOf(attempt).log({ ...message.entry, attempt: attempt.number });
      case "progress":
        return this.notesOf(attempt).report(message.progress);
      case "underway":
        return this.context.committer.add({ key: attempt.key, token: attempt.work.claim.token, underway: true });
      case "waiting":
      case "resumed":
        attempt.work.move(attempt, message.kind);
        this.startClock(attempt.work.current);
        if (attempt.profile.actor) this.residents.constructed(attempt);
        return this.context.changed(attempt.work);
      default:
        return this.apiOf(attempt, executor).receive(message satisfies ApiMessage);
    }
  }

  private notesOf(attempt: Attempt): Notes {
    const { committer, namespace } = this.context;
    const address = { key: attempt.key, token: attempt.work.claim.token };
    attempt.notes ??= new Notes(namespace.store.shard, (note) => committer.add({ ...note, ...address }));
    return attempt.notes;
  }

  private apiOf(attempt: Attempt, executor: ExecutorProcess): ExecutorApi {
    let api = this.apis.get(attempt);
    if (!api) {
      api = new ExecutorApi(attempt, executor, this.context.cache, this.context.namespace, this.context.node);
      this.apis.set(attempt, api);
    }
    return api;
  }

  /** The attempt's code is not running and never will. */
  private end(attempt: Attempt): void {
    const { work } = attempt;
    if (attempt.state === "ended") return;
    work.move(attempt, "ended");
    attempt.cancelTimer?.();
    this.context.attempts.live.delete(attempt.handle);
    if (this.apis.size > 0) {
      this.apis.get(attempt)?.close();
      this.apis.delete(attempt);
    }
    if (work.isOver) {
      clearTimeout(this.deadlines.get(work));
      this.deadlines.delete(work);
      if (work.callsActor || work.profile.actor) this.residents.over(work);
      if (work.executor) this.pool.release(work, work.executor);
    } else this.startClock(work.current);
    if (work.active === 0) this.context.changed(work);
  }
}
