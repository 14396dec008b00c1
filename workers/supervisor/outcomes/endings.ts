import { rmSync } from "node:fs";
import { failureOf } from "../../../core/failure.js";
import { returnId } from "../../../core/ids.js";
import { isBlob, parseBlob, type StoredText, storeBlob } from "../../../core/values/stored.js";
import type { Namespace } from "../../../services/api/namespace.js";
import type { Done, Failed, ValueFile } from "../../link/messages.js";
import type { ExecutorProcess } from "../executors/process.js";
import type { ObjectCache } from "../object-cache.js";
import type { Attempt } from "../work.js";
import { type Attempts, failedVerdict, type Verdict } from "./attempts.js";
import type { Committer } from "./committer.js";

export interface EndingsContext {
  namespace: Namespace;
  attempts: Attempts;
  committer: Committer;
  cache: ObjectCache;
}

const isText = (value: StoredText | ValueFile): value is StoredText => typeof value === "string";

/** Turns what an executor says of a finished attempt into its outcome, storing large values first. */
export class Endings {
  private readonly uploads = new Map<ExecutorProcess, Set<Promise<unknown>>>();

  constructor(private readonly context: EndingsContext) {}

  record(attempt: Attempt, executor: ExecutorProcess, ending: Done | Failed): void {
    const values = ending.kind === "done" ? ending.values : [];
    const all = ending.state ? [...values, ending.state.value] : values;
    if (all.every(isText)) return this.context.attempts.decide(attempt, this.verdictOf(attempt, ending, all, true));
    if (attempt.reported) {
      for (const value of all) if (!isText(value)) rmSync(value.path, { force: true });
      return;
    }
    const verdict = Promise.all(all.map((value, index) => this.store(value, returnId(attempt.id, index)))).then(
      (texts) => this.verdictOf(attempt, ending, texts, false),
      (error: unknown) => failedVerdict(attempt, failureOf(error)),
    );
    const uploads = this.uploads.get(executor) ?? new Set();
    this.uploads.set(executor, uploads.add(verdict));
    void verdict.then(() => uploads.delete(verdict));
    this.context.attempts.decide(attempt, verdict);
  }

  /** Resolves when the files of an executor that has gone are no longer needed. */
  async finishWith(executor: ExecutorProcess): Promise<void> {
    const uploads = [...(this.uploads.get(executor) ?? [])];
    this.uploads.delete(executor);
    await Promise.all(uploads);
  }

  private async store(value: StoredText | ValueFile, id: string): Promise<StoredText> {
    const { cache, namespace } = this.context;
    if (isText(value)) return value;
    const blob = await cache.upload(namespace, value, namespace.store.store.closed);
    cache.name(id, blob);
    return storeBlob(blob);
  }

  /** `texts` are the values and then the actor's state, if there is one. */
  private verdictOf(attempt: Attempt, ending: Done | Failed, texts: StoredText[], inline: boolean): Verdict {
    const state = ending.state && { state: texts.pop(), stateHolds: ending.state.holds };
    const { committer } = this.context;
    if (ending.kind === "failed") {
      committer.measure(attempt.profile.function, ending.us, 0, false);
      return { ...failedVerdict(attempt, ending.failure, ending.retry), ...state };
    }
    const { holds, us, wallUs } = ending;
    let bytes = 0;
    for (const text of texts) bytes += isBlob(text) ? parseBlob(text).sizeBytes : text.length;
    committer.measure(attempt.profile.function, us, bytes, inline && !holds && !wallUs && texts[0]?.[0] !== "f");
    const verdict = { values: texts, ageMs: Math.ceil((wallUs ?? us) / 1000) };
    return holds || state ? { ...verdict, holds, ...state } : verdict;
  }
}
