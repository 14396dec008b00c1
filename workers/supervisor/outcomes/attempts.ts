import { backoffMs } from "../../../core/tasks/backoff.js";
import { storeFailure } from "../../../core/values/stored.js";
import type { Failure } from "../../../proto/gen/index.js";
import type { Blame, Outcome } from "../../../services/store/node-protocol.js";
import type { Attempt, Work } from "../work.js";
import type { Activity } from "./activity.js";
import type { Committer } from "./committer.js";
import type { FailureLog } from "./failure-log.js";
import type { AttemptSpans } from "./tracing.js";

export type Verdict = Omit<Outcome, "key" | "token">;

/** The attempts that a node holds. Each gets exactly one outcome, and a claim is closed after its last. */
export class Attempts {
  /** Those that have not ended, by handle. */
  readonly live = new Map<number, Attempt>();
  /** By token: the claim's works, and how many of its attempts have no outcome yet. */
  readonly claims = new Map<number, { works: readonly Work[]; open: number }>();

  constructor(
    private readonly committer: Committer,
    private readonly activity: Activity,
    private readonly failures: FailureLog,
    private readonly spans?: AttemptSpans,
  ) {}

  add(token: number, works: readonly Work[]): void {
    const before = this.live.size;
    for (const work of works) for (const attempt of work.attempts) this.live.set(attempt.handle, attempt);
    this.claims.set(token, { works, open: this.live.size - before });
  }

  /** Those of a claim whose outcome is not decided. */
  undecided(token: number): Attempt[] {
    return (this.claims.get(token)?.works ?? []).flatMap((work) => work.attempts.filter((one) => !one.reported));
  }

  /** Gives the attempt its outcome, unless it has one. With no verdict, the store has ended it already. */
  decide(attempt: Attempt, verdict: Verdict | Promise<Verdict> | undefined): void {
    if (attempt.reported) return;
    attempt.reported = true;
    this.activity.record(attempt, verdict);
    const { work } = attempt;
    if (!(verdict instanceof Promise) && !work.inOrder) return this.commit(attempt, verdict);
    const queued = Promise.all([verdict, work.inOrder]).then(([known]) => this.commit(attempt, known));
    // Each state of an actor follows from the one before, so its calls commit in order even if one must upload first.
    if (work.claim.actor) work.inOrder = queued;
  }

  handBack(attempt: Attempt): void {
    this.decide(attempt, {});
  }

  /** `retry` is false for never, or how long to wait instead of the usual backoff. */
  fail(attempt: Attempt, failure: Failure, retry?: false | number): void {
    this.decide(attempt, failedVerdict(attempt, failure, retry));
  }

  crash(attempt: Attempt, how: string, blame: Blame): void {
    const failure = { reason: "TASK_CRASHED", message: `${attempt.label} ${how}`, taskId: attempt.id };
    this.decide(attempt, { failure: storeFailure(failure), blame });
  }

  private commit(attempt: Attempt, verdict: Verdict | undefined): void {
    const { key, work } = attempt;
    if (verdict?.failure) this.failures.write(attempt, verdict.failure);
    this.spans?.write(attempt, verdict);
    attempt.notes?.flush();
    const { token } = work.claim;
    if (verdict) this.committer.add(Object.assign(verdict, { key, token }));
    const claim = this.claims.get(token);
    if (!claim || --claim.open > 0) return;
    this.claims.delete(token);
    this.committer.add(token);
  }
}

export function failedVerdict(attempt: Attempt, failure: Failure, retry?: false | number): Verdict {
  const retryInMs = retry ?? backoffMs(attempt.profile.backoffMs, attempt.number, Math.random());
  const text = storeFailure({ ...failure, taskId: failure.taskId ?? attempt.id });
  return retryInMs === false ? { failure: text } : { failure: text, retryInMs, toldToWait: retry !== undefined };
}
