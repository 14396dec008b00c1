import { rmSync } from "node:fs";
import { failureOf } from "../../core/failure.js";
import { after } from "../../core/signals.js";
import { formatDuration } from "../../core/units.js";
import { isBlob, parseBlob, type StoredText, storeBlob } from "../../core/values/stored.js";
import type { Failure } from "../../proto/gen/index.js";
import type { Namespace } from "../../services/api/namespace.js";
import { tracer } from "../../services/host/tracing.js";
import { type ApiMessage, type Done, type FromExecutor, monotonicMs, type RunTask } from "../link/messages.js";
import { type Attempts, failedVerdict } from "./attempts.js";
import type { Committer } from "./committer.js";
import { apportionBlame } from "./crash.js";
import { ExecutorApi } from "./executor-api.js";
import { ExecutorPool } from "./executor-pool.js";
import type { ExecutorListener, ExecutorProcess } from "./executor-process.js";
import type { Premises } from "./premises.js";
import { removeFolder } from "./scratch.js";
import { relaySpan } from "./tracing.js";
import type { Attempt, Work } from "./work.js";

export interface RunnerContext extends Premises {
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
  private readonly apis = new Map<Attempt, ExecutorApi>();
  private readonly uploads = new Map<ExecutorProcess, Set<Promise<unknown>>>();
  private readonly deadlines = new Map<Work, NodeJS.Timeout>();

  constructor(private readonly context: RunnerContext) {
    const { options, scratch, bundles } = context;
    const prepare = async ({ version }: { version: string }) => {
      return { bundle: await bundles.pathOf(context.namespace, version), env: options.env };
    };
    this.pool = new ExecutorPool(options, scratch, prepare, this);
  }

  start(work: Work): void {
    if (this.pool.place(work).loaded) this.send(work);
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
    if (executor.works.size > 0) namespace.store.log.warn({ executor: executor.pid }, `an executor ${story}`);
    const verdicts = apportionBlame(executor);
    for (const [attempt, blame] of verdicts) {
      if (blame) attempts.crash(attempt, `ended because its executor ${story}`, blame);
      else attempts.handBack(attempt);
    }
    for (const attempt of verdicts.keys()) this.end(attempt);
    void Promise.allSettled([...(this.uploads.get(executor) ?? [])]).then(() => removeFolder(executor.spool));
    this.uploads.delete(executor);
  }

  private failToLoad(work: Work, failure: Failure): void {
    for (const attempt of work.attempts) this.context.attempts.fail(attempt, failure);
    for (const attempt of work.attempts) this.end(attempt);
  }

  private send(work: Work): void {
    const { cache, node } = this.context;
    const tasks: RunTask[] = [];
    for (const { state, handle, claimed } of work.attempts) {
      if (state === "pending") tasks.push([handle, claimed[0], claimed[1], claimed[2], claimed[3]]);
    }
    const files = Object.fromEntries([...work.blobs.values()].map(({ sha256 }) => [sha256, cache.pathOf(sha256)]));
    const stopOnWait = Object.keys(work.demand).length > 1;
    const { inputs, claim } = work;
    const startBy = monotonicMs() + START_BY_MS;
    work.executor?.send({ kind: "run", node, tasks, profiles: claim.profiles, inputs, files, startBy, stopOnWait });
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
        attempt.ranMs = message.ranMs;
        this.complete(attempt, executor, message);
        return this.end(attempt);
      case "failed":
        attempt.ranMs = message.ranMs;
        this.context.committer.measure(attempt.profile.function, message.us, 0, false);
        this.context.attempts.fail(attempt, message.failure, message.retry);
        return this.end(attempt);
      case "waiting":
      case "resumed":
        attempt.work.move(attempt, message.kind);
        this.startClock(attempt.work.current);
        return this.context.changed(attempt.work);
      default:
        return this.apiOf(attempt, executor).receive(message satisfies ApiMessage);
    }
  }

  private complete(attempt: Attempt, executor: ExecutorProcess, { values, holds, us, wallUs }: Done): void {
    const { attempts, committer, cache, namespace } = this.context;
    const verdictOf = (texts: StoredText[], direct: boolean) => {
      let bytes = 0;
      for (const text of texts) bytes += isBlob(text) ? parseBlob(text).sizeBytes : text.length;
      committer.measure(attempt.profile.function, us, bytes, direct && !holds && !wallUs && texts[0]?.[0] !== "f");
      const verdict = { values: texts, ageMs: Math.ceil((wallUs ?? us) / 1000) };
      return holds ? { ...verdict, holds } : verdict;
    };
    if (values.every((value) => typeof value === "string")) return attempts.decide(attempt, verdictOf(values, true));
    if (attempt.reported) {
      for (const value of values) if (typeof value !== "string") rmSync(value.path, { force: true });
      return;
    }
    const { closed } = namespace.store.store;
    const stored = values.map(async (value) =>
      typeof value === "string" ? value : storeBlob(await cache.upload(namespace, value, closed)),
    );
    const verdict = Promise.all(stored).then(
      (texts) => verdictOf(texts, false),
      (error: unknown) => failedVerdict(attempt, failureOf(error)),
    );
    const uploads = this.uploads.get(executor) ?? new Set();
    this.uploads.set(executor, uploads.add(verdict));
    void verdict.then(() => uploads.delete(verdict));
    attempts.decide(attempt, verdict);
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
      if (work.executor) this.pool.release(work, work.executor);
    } else this.startClock(work.current);
    if (work.active === 0) this.context.changed(work);
  }
}
