import { once } from "node:events";
import { FleetError } from "../../core/errors.js";
import { errorOf, thrownFailure } from "../../core/failure.js";
import type { TaskId } from "../../core/ids.js";
import { meteringMs } from "../../core/tasks/flow.js";
import type { Profile } from "../../core/tasks/profile.js";
import type { StoredSpec } from "../../core/tasks/stored-spec.js";
import type { Failure, Progress } from "../../proto/gen/index.js";
import { ambient, type Scope } from "../../sdk/ambient.js";
import { Client } from "../../sdk/client/client.js";
import { retryAdviceOf } from "../../sdk/retry.js";
import type { Done, Failed } from "../link/messages.js";
import { ActorHost } from "./actor-host.js";
import { drain, isGenerator } from "./generator.js";
import type { Link } from "./link.js";
import { LinkTransport } from "./link-transport.js";
import { afterIdle } from "./metering.js";
import { ProgressReporter } from "./progress.js";
import { decodeArguments, encodeResults, type Inputs, readInput } from "./values.js";

export interface Assignment {
  /** The supervisor's number for this attempt. */
  handle: number;
  id: TaskId;
  number: number;
  nodeId: string;
  profile: Profile;
  spec: StoredSpec;
  /** For a call to an actor. */
  host: ActorHost | undefined;
}

/** One execution of a task. It is the scope in which the function's calls to the SDK are made. */
export class Attempt implements Scope {
  /** The attempts that have not ended, by handle. */
  static readonly running = new Map<number, Attempt>();

  readonly taskId: TaskId;
  readonly attempt: number;
  readonly nodeId: string;
  /** Set when it has ended. */
  ending: Done | Failed | undefined;
  transport: LinkTransport | undefined;
  private ownClient: Client | undefined;
  private controller: AbortController | undefined;
  private readonly startedAt = performance.now();
  private readonly startedAtMs = Date.now();
  private waits = 0;
  private waitingSince = 0;
  private waitedMs = 0;
  private stopMeter: (() => void) | undefined;
  private reporter: ProgressReporter | undefined;
  private giveWay: (() => void) | undefined;

  constructor(
    readonly assignment: Assignment,
    private readonly link: Link,
  ) {
    this.taskId = assignment.spec[3]?.rebuilds ?? assignment.id;
    this.attempt = assignment.number;
    this.nodeId = assignment.nodeId;
  }

  // Both are made on first use: most tasks need neither, and each costs more than a small task.
  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    return this.controller.signal;
  }

  get client(): Client {
    if (this.ending) throw new FleetError("STALE_ATTEMPT", "This call was made after its task had ended. Await it.");
    this.transport ??= new LinkTransport(this.link, this.assignment.handle);
    this.ownClient ??= new Client(this.transport, { parent: this.taskId, whileWaiting: (wait) => this.during(wait) });
    return this.ownClient;
  }

  get scheduledAtMs(): number | undefined {
    return this.assignment.spec[3]?.tickMs;
  }

  progress(progress: Progress): void {
    const attempt = this.assignment.handle;
    this.reporter ??= new ProgressReporter((latest) =>
      this.link.sendNow({ kind: "progress", attempt, progress: latest }),
    );
    if (!this.ending) this.reporter.report(progress);
  }

  /** Calls the function. If that does not end the attempt, returns a promise for when it has ended or waits. */
  start(inputs: Inputs): Promise<void> | undefined {
    let result: unknown;
    try {
      Attempt.running.set(this.assignment.handle, this);
      result = ambient.scopes.run(this, () => this.invoke(inputs));
      if (isGenerator(result)) result = ambient.scopes.run(this, (generator) => this.stream(generator), result);
    } catch (error) {
      this.fail(error);
      return undefined;
    }
    if (!this.ownClient && typeof (result as PromiseLike<unknown>)?.then !== "function") {
      this.finish(result);
      return undefined;
    }
    return new Promise((resolve) => {
      this.giveWay = resolve;
      this.startMeter();
      if (this.waits > 0) resolve();
      void this.settle(result);
    });
  }

  abort(failure: Failure): void {
    const reason = errorOf(failure);
    this.controller ??= new AbortController();
    ambient.scopes.run(this, () => this.controller?.abort(reason));
    this.ownClient?.close(reason);
  }

  private invoke(inputs: Inputs): unknown {
    const { handle, id, profile, spec, host } = this.assignment;
    const args = () => decodeArguments(spec[2], inputs);
    if (host) return host.call(profile.method ?? "", args());
    const invoke = ambient.functions.get(profile.function)?.invoke;
    if (!invoke) throw new FleetError("FUNCTION_NOT_DEPLOYED", "The deployed module does not define it.");
    if (!profile.actor) return invoke(...args());
    // An actor's life: it lasts until it is told to stop.
    const saved = inputs.texts.get(id);
    ActorHost.all.set(
      handle,
      new ActorHost(() => invoke(...args()), profile.actor.durable, saved && readInput(saved, inputs)),
    );
    this.link.send({ kind: "waiting", attempt: handle });
    return once(this.signal, "abort").then(() => ActorHost.all.delete(handle));
  }

  private stream(generator: Parameters<typeof drain>[0]): Promise<unknown> {
    const transport = this.client.transport as LinkTransport;
    return drain(generator, (item) => transport.storeItem(item), this.signal);
  }

  private startMeter(): void {
    const { handle, profile } = this.assignment;
    const idleMs = profile.limits && meteringMs(profile.limits);
    if (idleMs) this.stopMeter = afterIdle(idleMs, () => this.link.send({ kind: "underway", attempt: handle }));
  }

  private async settle(pending: unknown): Promise<void> {
    try {
      const result = await pending;
      // Its children are stored before its result is, and one that was refused fails it rather than vanish.
      if (this.ownClient)
        await (this.ownClient.unacknowledged === 0 ? this.ownClient.flush() : this.during(this.ownClient.flush()));
      this.finish(result);
    } catch (error) {
      this.fail(error);
    }
  }

  /** The task gives its CPU back while it waits for other tasks. An actor keeps what it holds, and its call its turn. */
  private during<T>(wait: Promise<T>): Promise<T> {
    if (this.assignment.host || this.assignment.profile.actor) return wait;
    if (this.waits++ === 0) {
      this.waitingSince = performance.now();
      this.link.send({ kind: "waiting", attempt: this.assignment.handle });
      this.giveWay?.();
    }
    return wait.finally(() => {
      if (--this.waits > 0 || this.ending) return;
      this.waitedMs += performance.now() - this.waitingSince;
      this.link.sendNow({ kind: "resumed", attempt: this.assignment.handle });
    });
  }

  private finish(result: unknown): void {
    try {
      const { values, holds } = encodeResults(result, this.assignment.profile.returns);
      const done: Done = { kind: "done", attempt: this.assignment.handle, values, us: this.busyUs() };
      if (holds) done.holds = holds;
      if (this.waitedMs > 0) done.wallUs = Math.ceil(done.us + this.waitedMs * 1000);
      this.end(done);
    } catch (error) {
      this.fail(error);
    }
  }

  private fail(error: unknown): void {
    this.end(this.failed(error));
  }

  private failed(error: unknown): Failed {
    const failure = thrownFailure(error, this.assignment.profile.function, this.taskId);
    return { kind: "failed", attempt: this.assignment.handle, failure, us: this.busyUs(), retry: retryAdviceOf(error) };
  }

  /** A durable actor's state goes with each call's outcome. */
  private withState(ending: Done | Failed, host: ActorHost): Done | Failed {
    try {
      const state = ambient.scopes.run(this, () => host.commit());
      return state ? { ...ending, state } : ending;
    } catch (error) {
      return this.failed(error);
    }
  }

  private busyUs(): number {
    return Math.ceil((performance.now() - this.startedAt - this.waitedMs) * 1000);
  }

  private end(outcome: Done | Failed): void {
    const ending = this.assignment.host ? this.withState(outcome, this.assignment.host) : outcome;
    this.ending = ending;
    if (this.assignment.spec[3]?.trace)
      ending.ranMs = [this.startedAtMs, this.startedAtMs + performance.now() - this.startedAt];
    Attempt.running.delete(this.assignment.handle);
    this.stopMeter?.();
    this.reporter?.flush();
    this.ownClient?.close();
    this.link.send(ending);
    this.giveWay?.();
  }
}
