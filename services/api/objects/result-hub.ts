import { type ObjectId, rowKey } from "../../../core/ids.js";
import type { StoredText } from "../../../core/values/stored.js";
import { type NamespaceStore, newSubscriberId } from "../../store/namespace-store.js";
import type { ReadReply } from "../../store/scripts.js";

/** A stored text, or why there is none. "?ready" is all that an interest without `values` learns. */
export type Answer = Exclude<ReadReply, "?pending">;

export interface Receiver {
  /** Whether it wants the values, or only to know that they exist. */
  values: boolean;
  answer(id: ObjectId, answer: Answer): void;
  failed(error: unknown): void;
}

interface Waiter {
  id: ObjectId;
  /** The key of its row. */
  key: string;
  interest: Interest;
  /** The ID is known to be a return of the row that it is filed under. */
  verified: boolean;
}

const READ_IDS = 1000;

function each(waiters: Waiter | Set<Waiter> | undefined, visit: (waiter: Waiter) => void): void {
  if (waiters instanceof Set) waiters.forEach(visit);
  else if (waiters) visit(waiters);
}

/** Routes the store's notices of ended tasks to whoever in this process waits for them. */
export class ResultHub {
  readonly subscriber = newSubscriberId();
  /** Nearly every row has one waiter, and a set for each would cost as much as all the rest. */
  private readonly waiters = new Map<string, Waiter | Set<Waiter>>();

  private constructor(readonly store: NamespaceStore) {}

  static async open(store: NamespaceStore): Promise<ResultHub> {
    const hub = new ResultHub(store);
    await store.listen<(string | false)[]>(hub.subscriber, {
      message: (notices) => hub.notify(notices),
      resumed: () => {
        for (const waiters of hub.waiters.values()) each(waiters, (waiter) => waiter.interest.missed(waiter.id));
      },
    });
    return hub;
  }

  file(waiter: Waiter): void {
    const others = this.waiters.get(waiter.key);
    if (others instanceof Set) others.add(waiter);
    else this.waiters.set(waiter.key, others ? new Set([others, waiter]) : waiter);
  }

  unfile(waiter: Waiter): void {
    const waiters = this.waiters.get(waiter.key);
    const isLast = waiters instanceof Set ? waiters.delete(waiter) && waiters.size === 0 : waiters === waiter;
    if (isLast) this.waiters.delete(waiter.key);
  }

  /** `notices` has a row's key and then its value, or false, for each row. */
  private notify(notices: (string | false)[]): void {
    for (let at = 0; at < notices.length; at += 2) {
      const text = notices[at + 1] as StoredText | false;
      each(this.waiters.get(notices[at] as string), (waiter) => waiter.interest.noticed(waiter, text));
    }
  }
}

/** One caller's wish to hear about some objects, each once, as they become ready. */
export class Interest {
  private readonly pending = new Map<ObjectId, Waiter>();
  private unread: ObjectId[] = [];
  private reading: Promise<void> | undefined;
  private paused = false;
  /** While tasks that it expects are being recorded: what to read when they have been. */
  private deferred: ObjectId[] | undefined;

  constructor(
    private readonly hub: ResultHub,
    private readonly receiver: Receiver,
  ) {}

  get size(): number {
    return this.pending.size;
  }

  /** For a return of a task that is about to be recorded as `watched`: no read is needed. Call `recorded` after. */
  expect(id: ObjectId): void {
    this.deferred ??= [];
    this.file(id, true);
  }

  recorded(): void {
    for (const id of this.deferred ?? []) this.readAgain(id);
    this.deferred = undefined;
  }

  /** Its notice may have been lost. A read that overtook the task's submission would find it unknown. */
  missed(id: ObjectId): void {
    if (this.deferred) this.deferred.push(id);
    else this.readAgain(id);
  }

  /** Resolves when each of the objects has been read once, unless it is paused. */
  add(ids: readonly ObjectId[]): Promise<void> {
    for (const id of ids) {
      this.file(id, false);
      this.unread.push(id);
    }
    return this.read();
  }

  forget(id: ObjectId): boolean {
    const waiter = this.pending.get(id);
    if (waiter) this.hub.unfile(waiter);
    return this.pending.delete(id);
  }

  /** While it is paused, it holds only the IDs of what becomes ready. */
  pause(): void {
    this.paused = true;
  }

  resume(): void {
    this.paused = false;
    void this.read();
  }

  close(): void {
    for (const id of this.pending.keys()) this.forget(id);
    this.unread = [];
  }

  noticed(waiter: Waiter, text: StoredText | false): void {
    if (waiter.verified && !this.receiver.values) this.settle(waiter.id, "?ready");
    else if (waiter.verified && text && !this.paused) this.settle(waiter.id, text);
    else this.readAgain(waiter.id);
  }

  private readAgain(id: ObjectId): void {
    if (this.unread.push(id) === 1) queueMicrotask(() => void this.read());
  }

  private file(id: ObjectId, verified: boolean): void {
    if (this.pending.has(id)) return;
    const waiter = { id, key: rowKey(id), interest: this, verified };
    this.pending.set(id, waiter);
    this.hub.file(waiter);
  }

  private settle(id: ObjectId, answer: Answer): void {
    if (this.forget(id)) this.receiver.answer(id, answer);
  }

  private read(): Promise<void> {
    if (this.unread.length > 0 && !this.paused) this.reading ??= this.readAll();
    return this.reading ?? Promise.resolve();
  }

  private async readAll(): Promise<void> {
    try {
      do await this.readSome();
      while (this.unread.length > 0 && !this.paused);
    } catch (error) {
      this.receiver.failed(error);
    } finally {
      this.reading = undefined;
    }
  }

  private async readSome(): Promise<void> {
    const ids = this.unread.splice(0, READ_IDS).filter((id) => this.pending.has(id));
    if (ids.length === 0) return;
    const { store, subscriber } = this.hub;
    const replies = await store.run("read", { ids, subscriber, values: this.receiver.values });
    this.unread.unshift(...ids.slice(replies.length));
    for (const [at, reply] of replies.entries()) {
      const id = ids[at] as ObjectId;
      const waiter = this.pending.get(id);
      if (reply !== "?pending") this.settle(id, reply);
      else if (waiter) waiter.verified = true;
    }
  }
}
