// The spans of a task on its node. They are written when an attempt has ended, from the times that it left behind.
import type { Span } from "@opentelemetry/api";
import { inputsOf, parseSpec, type StoredSpec } from "../../../core/tasks/stored-spec.js";
import { attemptContext, isSampled, parseTraceparent, type TraceContext } from "../../../core/trace-context.js";
import { parseFailure } from "../../../core/values/stored.js";
import type { Failure } from "../../../proto/gen/index.js";
import type { Tracer } from "../../../services/host/tracing-sdk.js";
import type { NamespaceStore } from "../../../services/store/namespace-store.js";
import type { Outcome } from "../../../services/store/node-protocol.js";
import type { ExecutorSpan } from "../../link/spans.js";
import type { Attempt } from "../work.js";

/** SpanStatusCode.ERROR, which cannot be imported without loading the API. */
const ERROR = 2;

/** Writes the spans of one node's attempts. */
export class AttemptSpans {
  constructor(
    private readonly tracer: Tracer,
    private readonly store: NamespaceStore,
    private readonly node: string,
  ) {}

  /** With no outcome, the attempt was revoked. */
  write(attempt: Attempt, outcome: Pick<Outcome, "values" | "failure"> | undefined): void {
    const neverStarted = outcome ? !outcome.values && !outcome.failure : !attempt.mayHaveStarted;
    if (neverStarted) return;
    const spec = parseSpec(attempt.claimed[2]);
    const trace = spec[3]?.trace;
    const parent = trace ? parseTraceparent(trace) : undefined;
    if (!parent || !isSampled(parent)) return;

    const [startTime, endTime] = attempt.ranMs ?? [estimateStart(attempt), Date.now()];
    this.writeWaits(attempt, spec, parent, startTime);
    const context = attemptContext(parent, this.node, attempt.handle);
    const span = this.startRun(attempt, attempt.number, this.node, { parent, context, startTime });
    if (spec[3]?.rebuilds) span.setAttribute("taskfleet.rebuild", true);
    if (!outcome) markFailed(span, { reason: "TASK_CANCELLED" });
    else if (outcome.failure) markFailed(span, parseFailure(outcome.failure));
    span.end(endTime);
    if (attempt.number > 0) this.tracer.finishLater(this.writeHistory(attempt, parent));
  }

  private writeWaits({ claimed, number }: Attempt, spec: StoredSpec, parent: TraceContext, startedAt: number): void {
    // The store's times are by Redis's clock, which may be ahead. A task that ran ahead in a batch was never ready.
    const submittedAt = Math.min(claimed[4], startedAt);
    const readyAt = Math.min(claimed[5] || startedAt, startedAt);
    const waited = number === 0 && readyAt > submittedAt && (spec[3]?.after || inputsOf(spec[2]).length > 0);
    if (waited) this.tracer.start("wait for arguments", { parent, startTime: submittedAt }).end(readyAt);
    this.tracer.start("queued", { parent, startTime: number === 0 && !waited ? submittedAt : readyAt }).end(startedAt);
  }

  private startRun(
    { id, profile }: Attempt,
    number: number,
    node: string,
    place: { parent: TraceContext; context?: TraceContext; startTime: number },
  ): Span {
    return this.tracer
      .start(`run ${profile.function}`, { kind: this.tracer.kinds.CONSUMER, ...place })
      .setAttribute("taskfleet.task.id", id)
      .setAttribute("taskfleet.attempt", number)
      .setAttribute("taskfleet.node.id", node);
  }

  /** Writes what only the task's row knows: the backoff before a retry, and the attempts of nodes that died. */
  private async writeHistory(attempt: Attempt, parent: TraceContext): Promise<void> {
    const [task] = await this.store.run("describe", { keys: [attempt.key] });
    const earlier = task ? task.history.filter(([number]) => number < attempt.number).reverse() : [];
    const [failedAt = Number.POSITIVE_INFINITY, readyAt] = [earlier[0]?.[4], attempt.claimed[5]];
    if (failedAt < readyAt) this.tracer.start("wait to retry", { parent, startTime: failedAt }).end(readyAt);
    for (const [number, node, , startTime, endTime, text] of earlier) {
      const failure = parseFailure(text);
      if (failure.reason !== "TASK_CRASHED" || !failure.message?.includes(`node ${node}`)) return;
      const span = this.startRun(attempt, number, node, { parent, startTime });
      markFailed(span, failure);
      span.end(endTime);
    }
  }
}

/** Exports a span that user code made in an executor. */
export function relaySpan(tracer: Tracer, { name, endTime, status, events, ...start }: ExecutorSpan): void {
  const span = tracer.start(name, start).setStatus(status);
  for (const event of events) span.addEvent(event.name, event.attributes, event.time);
  span.end(endTime);
}

/** For an attempt that did not report its times: it began when its executor got it, or had ended the one before. */
function estimateStart(attempt: Attempt): number {
  const { attempts, sentAtMs } = attempt.work;
  const before = attempts[attempts.indexOf(attempt) - 1]?.ranMs?.[1];
  return Math.min(before ?? (sentAtMs || Number.POSITIVE_INFINITY), Date.now());
}

/** An error's message often quotes arguments, so a span gets only the reason and the error's class. */
function markFailed(span: Span, { reason = "INTERNAL", thrown }: Failure): void {
  span.setAttribute("error.type", thrown?.stack ? (thrown.name ?? reason) : reason);
  span.setStatus({ code: ERROR, message: reason });
}
