import type { FleetError } from "../../core/errors.js";
import { errorOf } from "../../core/failure.js";
import type { Result, SessionRequest, SessionResponse } from "../../proto/gen/index.js";
import type { Ref } from "../ref.js";
import { whenSettled } from "./outbox.js";

/** One call of `get`: it takes the results of its Refs by position. */
export interface Getter {
  readonly refs: readonly Ref[];
  take(position: number, result: Result): void;
  fail(error: FleetError): void;
}

/** One call of `wait`. */
export interface Watcher {
  readonly refs: readonly Ref[];
  /** Some Refs have become ready, or a request has been looked up. */
  check(): void;
  fail(error: FleetError): void;
}

const IDS_PER_REQUEST = 20_000;

/** The objects that a client is waiting for. */
export class Reads {
  private readonly wanted = new Map<string, { ref: Ref; takers: [Getter, number][] }>();
  /** These stay asked for when a `wait` returns, so a loop of waits over the same Refs asks for each once. */
  private readonly watched = new Map<string, Set<Ref>>();
  private readonly watchers = new Set<Watcher>();
  private unasked = { get: [] as string[], wait: [] as string[], forget: [] as string[] };
  private lastWaitSent = 0;
  private lastWaitRead = 0;
  private unsettledWaits = 0;

  constructor(private readonly ready: () => void) {}

  get isIdle(): boolean {
    return this.wanted.size + this.watchers.size === 0;
  }

  /** Whether the gateway has looked up everything that is watched. */
  get isUpToDate(): boolean {
    return this.unsettledWaits + this.unasked.wait.length === 0 && this.lastWaitRead >= this.lastWaitSent;
  }

  get(getter: Getter): void {
    for (const [position, ref] of getter.refs.entries()) {
      const known = this.wanted.get(ref.id);
      if (known) known.takers.push([getter, position]);
      else {
        this.wanted.set(ref.id, { ref, takers: [[getter, position]] });
        this.ask(ref);
      }
    }
  }

  /** For a getter that has ended before all its results came. */
  abandon(getter: Getter): void {
    for (const { id } of getter.refs) {
      const entry = this.wanted.get(id);
      if (!entry) continue;
      entry.takers = entry.takers.filter(([taker]) => taker !== getter);
      if (entry.takers.length === 0 && this.wanted.delete(id)) this.unasked.forget.push(id);
    }
    this.ready();
  }

  /** For Refs that only one getter each can have known of. */
  drop(refs: readonly Ref[]): void {
    for (const { id } of refs)
      if (this.wanted.get(id)?.takers.length === 1 && this.wanted.delete(id)) this.unasked.forget.push(id);
    this.ready();
  }

  watch(watcher: Watcher): void {
    this.watchers.add(watcher);
    for (const ref of watcher.refs) {
      if (ref.isReady) continue;
      const known = this.watched.get(ref.id);
      if (known) known.add(ref);
      else {
        this.watched.set(ref.id, new Set([ref]));
        this.askIfReady(ref);
      }
    }
  }

  unwatch(watcher: Watcher): void {
    this.watchers.delete(watcher);
    this.ready();
  }

  /** The next request to send. */
  cut(sequence: number): SessionRequest | undefined {
    const { get, wait, forget } = this.unasked;
    if (get.length + wait.length + forget.length === 0) return undefined;
    if (forget.length > 0) {
      const isUnwanted = (id: string) => !this.wanted.has(id) && !this.watched.has(id);
      return { forget: forget.splice(0, IDS_PER_REQUEST).filter(isUnwanted) };
    }
    if (wait.length > 0) this.lastWaitSent = sequence;
    return { sequence, get: get.splice(0, IDS_PER_REQUEST), wait: wait.splice(0, IDS_PER_REQUEST) };
  }

  receive({ results, ready, waitsRead }: SessionResponse): void {
    for (const result of results ?? []) this.resolve(result.objectId ?? "", (getter, at) => getter.take(at, result));
    for (const { objectId = "", failure } of ready ?? []) this.markReady(objectId, failure && errorOf(failure));
    if (waitsRead) this.lastWaitRead = waitsRead;
    if (ready || waitsRead) for (const watcher of this.watchers) watcher.check();
  }

  /** The stream is gone, and with it all that was asked for. */
  askAgain(): void {
    this.unasked = { get: [], wait: [], forget: [] };
    this.lastWaitRead = this.lastWaitSent;
    const isSettled = (ref: Ref) => (ref.submission?.state ?? "settled") === "settled";
    for (const [id, { ref }] of this.wanted) if (isSettled(ref)) this.unasked.get.push(id);
    if (this.watchers.size === 0) this.watched.clear();
    for (const [id, refs] of this.watched) if ([...refs].some(isSettled)) this.unasked.wait.push(id);
  }

  /** For a stream that is about to be closed: what the gateway should stop waiting for. */
  dropWatched(): void {
    for (const id of this.watched.keys()) this.unasked.forget.push(id);
    this.watched.clear();
  }

  failAll(error: FleetError): void {
    for (const id of this.wanted.keys()) this.resolve(id, (getter) => getter.fail(error));
    for (const watcher of this.watchers) watcher.fail(error);
    this.askAgain();
  }

  private ask({ id, submission }: Ref): void {
    // Asking in the submission itself saves the gateway a read. Only the one return is sure to be wanted.
    const spec = submission?.state !== "sent" && submission?.spec?.returns === 1 ? submission.spec : undefined;
    if (spec) spec.deliver = true;
    whenSettled(submission, () => {
      const error = submission?.error;
      if (error) return this.resolve(id, (getter) => getter.fail(error));
      if (spec || !this.wanted.has(id)) return;
      this.unasked.get.push(id);
      this.ready();
    });
  }

  private askIfReady({ id, submission }: Ref): void {
    this.unsettledWaits++;
    whenSettled(submission, () => {
      this.unsettledWaits--;
      if (submission?.error) return this.markReady(id, submission.error);
      this.unasked.wait.push(id);
      this.ready();
    });
  }

  private resolve(id: string, give: (getter: Getter, position: number) => void): void {
    const entry = this.wanted.get(id);
    if (!entry) return;
    this.wanted.delete(id);
    for (const [getter, position] of entry.takers) give(getter, position);
  }

  private markReady(id: string, error: FleetError | undefined): void {
    const refs = this.watched.get(id);
    this.watched.delete(id);
    if (!error) for (const ref of refs ?? []) ref.isReady = true;
    else for (const watcher of this.watchers) if (watcher.refs.some((ref) => ref.id === id)) watcher.fail(error);
  }
}
