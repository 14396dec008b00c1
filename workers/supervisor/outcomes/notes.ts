import type { LogEntry, Progress } from "../../../proto/gen/index.js";
import { PRESSURE } from "../../../services/store/memory.js";
import type { Outcome } from "../../../services/store/node-protocol.js";
import type { Shard } from "../../../services/store/shard.js";

/** Log entries and progress wait this long for company, unless the attempt ends first. */
const GATHER_MS = 50;
const LOG_BYTES = 256 * 1024;

/** One attempt's log entries and progress, on their way into the committer's queue. */
export class Notes {
  private logs: string[] = [];
  private logBytes = 0;
  private progress: Progress | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly shard: Shard,
    private readonly commit: (note: Pick<Outcome, "logs" | "progress">) => void,
  ) {}

  log(entry: LogEntry): void {
    const { memory } = this.shard;
    // The worker's own output still has it.
    if (memory.usedBytes > memory.ceilingBytes * PRESSURE.refuseClients) return;
    const text = JSON.stringify(entry);
    this.logs.push(text);
    this.logBytes += text.length;
    // The store would keep no more than this either.
    if (this.logBytes > 2 * LOG_BYTES) {
      this.logs = this.logs.slice(this.logs.length / 2);
      this.logBytes = this.logs.reduce((sum, kept) => sum + kept.length, 0);
    }
    this.schedule();
  }

  report(progress: Progress): void {
    this.progress = progress;
    this.schedule();
  }

  flush(): void {
    if (!this.timer) return;
    clearTimeout(this.timer);
    this.commit({ logs: this.logs, progress: this.progress });
    [this.logs, this.logBytes, this.progress, this.timer] = [[], 0, undefined, undefined];
  }

  private schedule(): void {
    // While Redis is away the committer's queue does not move, and notes must not pile up in it.
    this.timer ??= setTimeout(() => (this.shard.isReady ? this.flush() : this.timer?.refresh()), GATHER_MS);
  }
}
