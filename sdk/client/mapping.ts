import { FleetError } from "../../core/errors.js";
import { returnId } from "../../core/ids.js";
import { Bell } from "../../core/signals.js";
import { fromLiteral } from "../../core/values/wire.js";
import type { Result } from "../../proto/gen/index.js";
import { Ref } from "../ref.js";
import type { Client } from "./client.js";
import type { Call } from "./spec.js";

export interface Entry {
  index: number;
  ref: Ref | undefined;
  bytes: number;
  outcome?: Result | FleetError;
}

const WINDOW_BYTES = 32 * 1024 * 1024;

/** One `map`: it feeds items to the fleet as room comes free, and gathers their results. */
export class Mapping<Item> {
  /** By index: what is submitted and not yet yielded. */
  readonly open = new Map<number, Entry>();
  /** Those with an outcome, in the order that it came. */
  finished: Entry[] = [];
  inputEnded = false;
  inputError: { error: unknown } | undefined;
  readonly news = new Bell();
  private readonly room = new Bell();
  private readonly stopped = new AbortController();
  private bytes = 0;
  private count = 0;
  /** A running mean, so that large results narrow the window as large arguments do. */
  private resultBytes: number | undefined;

  constructor(
    private readonly client: Client,
    private readonly callFor: (item: Item, index: number) => Call,
    private readonly window: number,
  ) {}

  async feed(items: Iterable<Item> | AsyncIterable<Item>): Promise<void> {
    try {
      if (Symbol.asyncIterator in items) {
        for await (const item of items) if (!this.submit(item) && !(await this.waitForRoom())) return;
      } else for (const item of items) if (!this.submit(item) && !(await this.waitForRoom())) return;
    } catch (error) {
      this.inputError = { error };
    } finally {
      this.inputEnded = true;
      this.news.ring();
    }
  }

  close(entry: Entry): void {
    this.open.delete(entry.index);
    this.bytes -= entry.bytes;
    // Refilled in gulps, so that submissions travel in batches.
    if (this.load() <= 7 / 8) this.room.ring();
  }

  /** Returns the Refs of the calls that have not finished. */
  stop(): Ref[] {
    this.stopped.abort();
    return [...this.open.values()].flatMap(({ ref, outcome }) => (ref && !outcome ? [ref] : []));
  }

  private load(): number {
    const bytes = this.bytes + this.open.size * (this.resultBytes ?? WINDOW_BYTES / 1000);
    return Math.max(this.open.size / this.window, bytes / WINDOW_BYTES);
  }

  private async waitForRoom(): Promise<boolean> {
    const { signal } = this.stopped;
    while (this.load() > 7 / 8 && !signal.aborted) await this.room.sleep(Number.MAX_SAFE_INTEGER, signal);
    return !signal.aborted;
  }

  /** Returns whether there is room for another. */
  private submit(item: Item): boolean {
    if (this.stopped.signal.aborted) return false;
    const entry: Entry = { index: this.count++, ref: undefined, bytes: 0 };
    this.open.set(entry.index, entry);
    try {
      const submission = this.client.submit(this.callFor(item, entry.index), [item]);
      entry.ref = new Ref(returnId(submission.id, 0), submission);
      entry.bytes = submission.bytes + (submission.uploadBytes ?? 0);
      this.bytes += entry.bytes;
      this.client.listen(entry.ref, (outcome) => this.finish(entry, outcome));
    } catch (error) {
      if (!(error instanceof FleetError) || error.reason === "ABORTED") throw error;
      this.finish(entry, error);
    }
    return this.load() < 1;
  }

  private finish(entry: Entry, outcome: Result | FleetError): void {
    entry.outcome = outcome;
    const size = outcome instanceof FleetError ? 0 : (fromLiteral(outcome)?.data.length ?? 0);
    this.resultBytes = (this.resultBytes ?? size) * 0.99 + size * 0.01;
    if (this.finished.push(entry) === 1) this.news.ring();
  }
}
