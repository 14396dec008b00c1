import type { Progress } from "../../proto/gen/index.js";

const EVERY_MS = 50;

/** Passes on an attempt's progress at a bounded rate, and never loses the latest. */
export class ProgressReporter {
  private sentAt = Number.NEGATIVE_INFINITY;
  private unsent: Progress | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly send: (progress: Progress) => void) {}

  report(progress: Progress): void {
    this.unsent = progress;
    if (performance.now() - this.sentAt >= EVERY_MS) this.flush();
    else this.timer ??= setTimeout(() => this.flush(), EVERY_MS);
  }

  flush(): void {
    clearTimeout(this.timer);
    if (this.unsent) this.send(this.unsent);
    [this.unsent, this.timer, this.sentAt] = [undefined, undefined, performance.now()];
  }
}
