import { setTimeout as sleep } from "node:timers/promises";
import { Turnstile } from "../../../core/signals.js";
import { bytesOf, parseStored, type StoredText, storeBlob } from "../../../core/values/stored.js";
import { PRESSURE } from "../../../services/store/memory.js";
import type { NamespaceStore } from "../../../services/store/namespace-store.js";
import type { NodeReport, Outcome, Sample } from "../../../services/store/node-protocol.js";
import { writeBlob } from "../../../services/store/object-blobs.js";

export interface CommitterListener {
  report(): NodeReport;
  /** Whether the store's copy of the offer is out of date. */
  hasNews(): boolean;
  dead(): void;
}

/** The script that commits them also hands out new work, and the two together must not hold Redis for long. */
const MAX_OUTCOMES = 500;
const MAX_BYTES = 2 * 1024 * 1024;
/** When Redis is filling up, a result longer than this goes to the blob store. */
const SPILL_BYTES = 1024;
const RETRY_MS = 500;

/** Commits outcomes in order, one script at a time; what comes meanwhile shares the next. */
export class Committer {
  /** A number is the token of a claim whose outcomes all stand before it. */
  private readonly queue: (Outcome | number)[] = [];
  private readonly sums = new Map<string, Sample & { count: number }>();
  private committing: Promise<void> | undefined;

  constructor(
    private readonly store: NamespaceStore,
    private readonly listener: CommitterListener,
  ) {}

  add(item: Outcome | number): void {
    this.queue.push(item);
    void this.flush();
  }

  /** The tokens of claims that are closed here and not yet in the store. */
  closing(): number[] {
    return this.queue.filter((item) => typeof item === "number");
  }

  measure(name: string, us: number, bytes: number, direct: boolean): void {
    const sum = this.sums.get(name);
    if (!sum) return void this.sums.set(name, { name, us, bytes, direct, count: 1 });
    sum.us += us;
    sum.bytes += bytes;
    sum.direct &&= direct;
    sum.count++;
  }

  /** Resolves when all that was added is committed and the store has the node's offer. */
  flush(): Promise<void> {
    this.committing ??= new Promise(setImmediate).then(() => this.commitAll());
    return this.committing;
  }

  private async commitAll(): Promise<void> {
    while ((this.queue.length > 0 || this.listener.hasNews()) && !this.store.store.closed.aborted) {
      try {
        await this.commitSome();
      } catch (error) {
        this.store.report(error, "could not commit; trying again");
        await sleep(RETRY_MS);
      }
    }
    this.committing = undefined;
  }

  private async commitSome(): Promise<void> {
    const outcomes: Outcome[] = [];
    const closed: number[] = [];
    let bytes = 0;
    for (const item of this.queue) {
      if (typeof item === "number") closed.push(item);
      else if (outcomes.length === MAX_OUTCOMES || bytes > MAX_BYTES) break;
      else {
        outcomes.push(item);
        bytes += weigh(item);
      }
    }
    if (bytes > SPILL_BYTES && (await this.store.shard.memory.share(bytes)) > PRESSURE.spillResults) {
      await this.spill(outcomes);
    }
    const samples = [...this.sums.values()].map(({ name, us, bytes, direct, count }) => {
      return { name, us: Math.ceil(us / count), bytes: Math.ceil(bytes / count), direct };
    });
    this.sums.clear();
    const reply = await this.store.run("commit", { report: this.listener.report(), outcomes, closed, samples });
    this.queue.splice(0, outcomes.length + closed.length);
    if (reply === "dead") this.listener.dead();
  }

  /** Running work must be able to finish however full Redis is. */
  private async spill(outcomes: readonly Outcome[]): Promise<void> {
    const turnstile = new Turnstile(32);
    const spillOne = async (text: StoredText): Promise<StoredText> => {
      const stored = text.length > SPILL_BYTES ? parseStored(text) : undefined;
      if (stored?.kind !== "inline") return text;
      return storeBlob(
        await turnstile.pass(() => writeBlob(this.store, stored.value.encoding, [bytesOf(stored.value)])),
      );
    };
    await Promise.all(
      outcomes.map(async (outcome) => {
        outcome.values &&= await Promise.all(outcome.values.map(spillOne));
      }),
    );
  }
}

function weigh({ values = [], holds = "", failure = "" as StoredText, state = failure, logs = [] }: Outcome): number {
  let bytes = holds.length + failure.length + state.length;
  for (const entry of logs) bytes += entry.length;
  for (const text of values) bytes += text.length;
  return bytes;
}
