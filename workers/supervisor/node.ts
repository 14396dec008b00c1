import { hostname } from "node:os";
import { failureOf } from "../../core/failure.js";
import { GpuDevices } from "../../core/scheduling/gpu-devices.js";
import { condense } from "../../core/scheduling/starvation.js";
import { Bell } from "../../core/signals.js";
import { slices } from "../../core/slices.js";
import type { Failure } from "../../proto/gen/index.js";
import type { Namespace } from "../../services/api/namespace.js";
import type { PreparedTask } from "../../services/api/submission/prepare.js";
import { tracer } from "../../services/host/tracing.js";
import { VERSION } from "../../services/host/version.js";
import { PRESSURE } from "../../services/store/memory.js";
import { newSubscriberId } from "../../services/store/namespace-store.js";
import type { Claim, NodeMessage, NodeReport, QueueNews } from "../../services/store/node-protocol.js";
import type { PutRecord } from "../../services/store/scripts.js";
import type { WorkerCaches } from "./caches.js";
import { Runner } from "./executors/runner.js";
import { readUnreadInputs, shareInputs, worksOf } from "./intake/claims.js";
import { LocalScheduler } from "./intake/local-scheduler.js";
import { Pullers } from "./intake/pullers.js";
import { Lease } from "./lease.js";
import { Activity } from "./outcomes/activity.js";
import { Attempts } from "./outcomes/attempts.js";
import { Committer } from "./outcomes/committer.js";
import { FailureLog } from "./outcomes/failure-log.js";
import { AttemptSpans } from "./outcomes/tracing.js";
import type { Attempt } from "./work.js";

export interface NodeListener {
  /** The lease is lost. The node has stopped, and the worker should join again as a new one. */
  dead(): void;
  /** Somebody has asked the node to drain. */
  drain(): void;
}

const REVOKED: Failure = {
  reason: "TASK_CANCELLED",
  message: "This attempt was cancelled, or no longer holds its task.",
};
const FENCED: Failure = { reason: "STALE_ATTEMPT", message: "The node lost its lease, so the task runs elsewhere." };
const SETTLE_MS = 20;

/** A worker for as long as it holds one lease. It wires together the parts that take, run and commit work. */
export class Node {
  readonly id = newSubscriberId();
  private readonly stopped = new AbortController();
  private readonly lease: Lease;
  private readonly committer: Committer;
  private readonly attempts: Attempts;
  private readonly scheduler: LocalScheduler;
  private readonly runner: Runner;
  private readonly pullers: Pullers;
  private draining = false;
  private offerGrew = false;

  constructor(
    private readonly namespace: Namespace,
    private readonly caches: WorkerCaches,
    private readonly listener: NodeListener,
  ) {
    const { options, cache } = caches;
    const { store } = namespace;
    const report = (forQueue?: string) => this.report(forQueue);
    const dead = () => this.die();
    this.stopped.signal.addEventListener("abort", () => this.runner.residents.close());
    this.committer = new Committer(store, { report, dead, hasNews: () => this.offerGrew && !this.isStopped });
    const activity = new Activity();
    this.attempts = new Attempts(
      this.committer,
      activity,
      new FailureLog(store.log),
      tracer && new AttemptSpans(tracer, store, this.id),
    );
    const gpus = options.total.gpu ? new GpuDevices(options.total.gpu, options.env.CUDA_VISIBLE_DEVICES) : undefined;
    this.scheduler = new LocalScheduler(options.total, gpus, options.createPolicy(), cache, namespace, {
      start: (work) => (this.draining ? this.runner.reject(work) : this.runner.start(work)),
      reject: (work, failure) => this.runner.reject(work, failure),
      roomChanged: () => {
        this.offerGrew = true;
        this.pullers.roomChanged();
        void this.committer.flush();
      },
    });
    const { attempts, committer } = this;
    const changed = this.scheduler.update.bind(this.scheduler);
    this.runner = new Runner({ ...caches, node: this.id, namespace, attempts, committer, changed });
    this.pullers = new Pullers(store, this.id, this.scheduler.ledger, report, () => this.lease.seen);
    const record = () => {
      const holdings = condense(this.scheduler.ledger.holdings());
      const executors = this.runner.pool.executors.size;
      return {
        name: options.name,
        host: hostname(),
        pid: process.pid,
        fetchedBytes: cache.fetchedBytes,
        executors,
        holdings,
        version: VERSION,
      };
    };
    this.lease = new Lease(
      store,
      this.id,
      {
        report,
        record,
        activity: () => activity.take(attempts.claims.values()),
        dead,
        message: (message) => this.receive(message),
        missed: (upTo) => void this.resync(upTo).catch((error) => store.report(error, "could not resync")),
        reserved: (resources) => this.scheduler.reserve(resources),
        queues: (news) => this.pullers.review(news),
        drain: () => listener.drain(),
      },
      this.stopped.signal,
    );
  }

  get isStopped(): boolean {
    return this.stopped.signal.aborted;
  }

  async join(): Promise<void> {
    const message = (news: QueueNews) => this.pullers.serve(news);
    this.stopped.signal.addEventListener("abort", await this.namespace.store.overhear("queues", { message }));
    await this.lease.join(this.caches.options.total);
    this.pullers.start();
  }

  report(forQueue?: string): NodeReport {
    this.offerGrew = false;
    const free = this.draining ? {} : this.pullers.available(this.scheduler.ledger.offer, forQueue);
    const report: NodeReport = {
      node: this.id,
      seen: this.lease.seen,
      free,
      ending: this.draining ? 0 : this.scheduler.ledger.ending(),
      ...this.scheduler.ledger.bundles.report(),
    };
    const { usedBytes, ceilingBytes } = this.namespace.store.shard.memory;
    if (usedBytes > ceilingBytes * PRESSURE.bypassTickets) report.unticketed = true;
    return report;
  }

  submitted(tasks: readonly PreparedTask[], puts: readonly PutRecord[]): void {
    if (!this.draining) this.scheduler.submitted(tasks, puts, this.id);
  }

  /** Lets running tasks finish until `hurry` aborts. The rest run again elsewhere, and use up no retry. */
  async drain(hurry: AbortSignal): Promise<void> {
    this.draining = true;
    this.pullers.stop();
    this.lease.drain();
    this.scheduler.giveBackAll();
    this.runner.residents.drain();
    const bell = new Bell();
    while (this.attempts.claims.size > 0 && !hurry.aborted && !this.isStopped) await bell.sleep(SETTLE_MS, hurry);
    this.runner.pool.close("its worker was shutting down");
    while (this.attempts.claims.size > 0 && !this.isStopped) await bell.sleep(SETTLE_MS, this.stopped.signal);
    await this.committer.flush();
    if (!this.isStopped) await this.lease.beat();
    this.stopped.abort();
    await this.namespace.store.run("leave", { node: this.id });
  }

  private receive(message: NodeMessage): void {
    if (message.kind === "claim") this.accept(message);
    else if (message.kind === "revoke")
      for (const attempt of this.attempts.undecided(message.claim))
        if (attempt.id === message.task) this.revoke(attempt);
    this.pullers.roomChanged();
  }

  private accept(claim: Claim): void {
    const works = worksOf(claim);
    this.attempts.add(claim.token, works);
    for (const work of works) {
      this.scheduler.expect(work);
      if (work.profile.actor) this.runner.residents.expect(work.attempts[0] as Attempt);
    }
    if (this.draining) return this.scheduler.giveBackAll();
    const assign = () => {
      shareInputs(claim, works);
      for (const work of works) this.scheduler.assign(work);
    };
    if (!claim.unread) return assign();
    readUnreadInputs(claim, this.namespace, this.stopped.signal).then(assign, (error: unknown) => {
      for (const work of works) this.runner.reject(work, failureOf(error));
    });
  }

  private revoke(attempt: Attempt, failure = REVOKED): void {
    this.attempts.decide(attempt, undefined);
    this.runner.abort(attempt, failure);
  }

  private async resync(upTo: number): Promise<void> {
    // A claim that the node has closed is not a lost one, though the store has yet to hear of it.
    const tokens = [...this.attempts.claims.keys(), ...this.committer.closing()];
    const undecided = tokens.flatMap((token) => this.attempts.undecided(token));
    for (const some of undecided.length > 0 ? slices(undecided, 2000) : [[]]) {
      const held = some.map(({ key, work }): [string, number] => [key, work.claim.token]);
      const revoked = await this.namespace.store.run("resync", { node: this.id, upTo, tokens, held });
      for (const position of revoked) if (!some[position]?.reported) this.revoke(some[position] as Attempt);
    }
  }

  private die(): void {
    if (this.isStopped) return;
    this.draining = true;
    this.stopped.abort();
    this.pullers.stop();
    for (const attempt of this.attempts.live.values()) this.revoke(attempt, FENCED);
    setTimeout(() => this.runner.pool.close("its node lost its lease"), this.caches.options.killAfterMs);
    this.listener.dead();
  }
}
