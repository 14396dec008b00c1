import type { NamespaceStore } from "../../store/namespace-store.js";
import type { NodeReport } from "../../store/node-protocol.js";
import type { PutRecord, Submission, TaskRecord, Verdict } from "../../store/scripts.js";
import type { PreparedTask } from "./prepare.js";

/** How a supervisor takes part in what its own tasks submit. */
export interface NodeHooks {
  /** Its offer, so that the same script can hand the new tasks to it. */
  report(): NodeReport | undefined;
  /** The local scheduler's "task submitted" event: it may place the tasks on this node. */
  submitted(tasks: readonly PreparedTask[], puts: readonly PutRecord[]): void;
}

/** What one script call may record, in the units of `weigh`: a thousand small tasks, or a megabyte. */
export const SCRIPT_WEIGHT = 1000;

export function weigh(record: TaskRecord | PutRecord): number {
  if ("text" in record) return 1 + record.text.length / 1000 + (record.holds?.length ?? 0) / 80;
  return 1 + record.spec.length / 1000 + (record.needs?.length ?? 0) / 160;
}

interface Pending {
  submission: Submission;
  weight: number;
  resolve(verdict: Verdict): void;
  reject(error: unknown): void;
}

/** Writes submissions in order. Those that arrive while a script runs share the next, and so one disk flush. */
export class SubmissionWriter {
  private readonly queue: Pending[] = [];
  private writing = false;

  constructor(
    private readonly store: NamespaceStore,
    readonly subscriber: string,
    readonly node: NodeHooks | undefined,
  ) {}

  write(submission: Submission, weight: number): Promise<Verdict> {
    return new Promise((resolve, reject) => {
      this.queue.push({ submission, weight, resolve, reject });
      if (this.writing) return;
      this.writing = true;
      process.nextTick(() => void this.drain());
    });
  }

  private async drain(): Promise<void> {
    while (this.queue.length > 0) {
      let [count, weight] = [0, 0];
      for (const pending of this.queue) {
        weight += pending.weight;
        if (count > 0 && weight > SCRIPT_WEIGHT) break;
        count++;
      }
      const batch = this.queue.splice(0, count);
      try {
        const submissions = batch.map((pending) => pending.submission);
        const report = this.node?.report();
        const verdicts = await this.store.run("submit", { submissions, subscriber: this.subscriber, report });
        for (const [at, verdict] of verdicts.entries()) batch[at]?.resolve(verdict);
      } catch (error) {
        for (const pending of batch) pending.reject(error);
      }
    }
    this.writing = false;
  }
}
