import { parseSpec } from "../../../core/tasks/stored-spec.js";
import { parseFailure, type StoredText } from "../../../core/values/stored.js";
import { type Logger, traceFields } from "../../../services/host/log.js";
import type { Attempt } from "../work.js";

const LINES_A_SECOND = 20;

/** Logs failed attempts. An error's message often quotes arguments, so a line has only its reason and class. */
export class FailureLog {
  private second = 0;
  private lines = 0;
  private omitted = 0;

  constructor(private readonly log: Logger) {}

  write({ id, profile, number, claimed }: Attempt, text: StoredText): void {
    const second = Math.floor(performance.now() / 1000);
    if (second !== this.second) [this.second, this.lines] = [second, 0];
    if (++this.lines > LINES_A_SECOND) {
      this.omitted++;
      return;
    }
    const { reason, thrown } = parseFailure(text);
    const extras = parseSpec(claimed[2])[3];
    const task = { task: id, function: profile.function, attempt: number, reason, error: thrown?.name };
    const trace = traceFields(extras?.trace ?? extras?.traceparent);
    this.log.info({ ...task, ...trace, omitted: this.omitted || undefined }, "an attempt failed");
    this.omitted = 0;
  }
}
