import { BUCKETS, bucketOf, type Counters } from "../../../core/activity.js";
import type { NodeActivity, Outcome, Span } from "../../../services/store/node-protocol.js";
import type { Attempt, Work } from "../work.js";

interface Histograms {
  wait: Uint32Array;
  run: Uint32Array;
  waitUs: number;
  runUs: number;
}

/** Attempts shorter than this, with less than this between them, share a span. */
const FINE_MS = 5;
/** Past this many spans in a heartbeat, each executor's last one takes in all that follows. */
const MAX_SPANS = 200;

type Verdict = Pick<Outcome, "values" | "failure">;

/** Sums up a node's attempts between its heartbeats. */
export class Activity {
  private beat = 0;
  private timings = new Map<string, Histograms>();
  private ended: Span[] = [];
  private readonly latest = new Map<number, Span>();

  /** For an attempt whose outcome has just been decided. With no verdict it was revoked; a promise is an upload. */
  record(attempt: Attempt, verdict: Verdict | Promise<Verdict> | undefined): void {
    const { work, busyUs } = attempt;
    const failed = verdict !== undefined && "failure" in verdict;
    if (busyUs < 0 && ((verdict && !failed) || !attempt.mayHaveStarted)) return;
    // An executor reports durations only, and the attempts of a batch run one after another.
    const startedAt = work.sentAtMs + work.busyMs;
    const runUs = busyUs < 0 ? Math.max(0, Date.now() - startedAt) * 1000 : attempt.wallUs;
    work.busyMs += (busyUs < 0 ? runUs : busyUs) / 1000;
    if (attempt.profile.actor) return;
    const waitMs = work.claim.at - (attempt.claimed[5] || work.claim.at) + (startedAt - work.claimedAtMs);
    this.time(attempt.profile.function, Math.max(0, waitMs) * 1000, runUs);
    this.draw(attempt, startedAt, startedAt + runUs / 1000, failed);
  }

  /** All since the last call, and what the claims are running now. */
  take(claims: Iterable<{ works: readonly Work[] }>): NodeActivity {
    const sentAtMs = Date.now();
    const timings = [...this.timings].map(([name, sums]): [string, Counters] => [name, countersOf(sums)]);
    const activity = { beat: ++this.beat, sentAtMs, timings, ended: this.ended, running: runningIn(claims, sentAtMs) };
    [this.timings, this.ended] = [new Map(), []];
    this.latest.clear();
    return activity;
  }

  private time(name: string, waitUs: number, runUs: number): void {
    let sums = this.timings.get(name);
    if (!sums) {
      sums = { wait: new Uint32Array(BUCKETS), run: new Uint32Array(BUCKETS), waitUs: 0, runUs: 0 };
      this.timings.set(name, sums);
    }
    (sums.wait[bucketOf(waitUs)] as number)++;
    (sums.run[bucketOf(runUs)] as number)++;
    sums.waitUs += waitUs;
    sums.runUs += runUs;
  }

  private draw({ id, profile, work }: Attempt, startedAt: number, endedAt: number, failed: boolean): void {
    const pid = work.executor?.pid ?? 0;
    const last = this.latest.get(pid);
    const isFull = this.ended.length >= MAX_SPANS;
    const follows = last?.[1] === profile.function && endedAt - startedAt < FINE_MS && startedAt - last[3] < FINE_MS;
    if (last && (isFull || (follows && last[3] - last[2] < FINE_MS * last[4]))) {
      if (last[1] !== profile.function) last[1] = "(several)";
      last[3] = Math.max(last[3], endedAt);
      last[4]++;
      if (failed && last[5]++ === 0) last[6] = id;
    } else {
      const span: Span = [pid, profile.function, startedAt, endedAt, 1, failed ? 1 : 0, id];
      this.ended.push(span);
      this.latest.set(pid, span);
    }
  }
}

function countersOf(sums: Histograms): Counters {
  const counters: Counters = { waitUs: Math.round(sums.waitUs), runUs: Math.round(sums.runUs) };
  for (const timing of ["wait", "run"] as const) {
    for (const [bucket, count] of sums[timing].entries()) if (count > 0) counters[timing + bucket] = count;
  }
  return counters;
}

function runningIn(claims: Iterable<{ works: readonly Work[] }>, now: number): Span[] {
  const spans: Span[] = [];
  for (const { works } of claims) {
    for (const { attempts, executor, sentAtMs, busyMs } of works) {
      for (const { id, profile, reported, mayHaveStarted } of attempts) {
        if (reported || !mayHaveStarted || profile.actor) continue;
        if (spans.push([executor?.pid ?? 0, profile.function, sentAtMs + busyMs, now, 1, 0, id]) === MAX_SPANS)
          return spans;
      }
    }
  }
  return spans;
}
