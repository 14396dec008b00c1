// Gives user code a working @opentelemetry/api. Loaded only when the supervisor exports spans.
import { type Context, context, propagation, ROOT_CONTEXT, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { W3CTraceContextPropagator } from "@opentelemetry/core";
import {
  ParentBasedSampler,
  type ReadableSpan,
  type Sampler,
  SamplingDecision,
  TracerProvider,
} from "@opentelemetry/sdk-trace";
import { attemptContext, isSampled, parseTraceparent, type TraceContext } from "../../core/trace-context.js";
import { ambient } from "../../sdk/ambient.js";
import type { ExecutorSpan } from "../link/spans.js";
import type { Attempt } from "./attempt.js";
import type { Link } from "./link.js";

function runningAttempt(): TraceContext | undefined {
  const assignment = (ambient.scopes.getStore() as Attempt | undefined)?.assignment;
  const task = assignment?.spec[3]?.trace;
  return task ? attemptContext(parseTraceparent(task), assignment.nodeId, assignment.handle) : undefined;
}

/** Where user code has set no context, the active span is the attempt's. A task that never asks pays nothing. */
class AttemptContextManager extends AsyncLocalStorageContextManager {
  override active(): Context {
    const set = super.active();
    const attempt = set === ROOT_CONTEXT ? runningAttempt() : undefined;
    return attempt ? trace.setSpanContext(set, attempt) : set;
  }
}

/** User code starts traces of its own only from a task that is sampled. */
const followAttempt: Sampler = {
  shouldSample() {
    const attempt = runningAttempt();
    return {
      decision: attempt && isSampled(attempt) ? SamplingDecision.RECORD_AND_SAMPLED : SamplingDecision.NOT_RECORD,
    };
  },
};

/** Call before the user's module is loaded. */
export function registerTracing(link: Link): void {
  const relay = {
    onStart() {},
    onEnd: (span: ReadableSpan) => link.send({ kind: "span", span: toMessage(span) }),
    forceFlush: () => Promise.resolve(link.flush()),
    shutdown: () => Promise.resolve(),
  };
  context.setGlobalContextManager(new AttemptContextManager().enable());
  propagation.setGlobalPropagator(new W3CTraceContextPropagator());
  trace.setGlobalTracerProvider(
    new TracerProvider({
      sampler: new ParentBasedSampler({ root: followAttempt }),
      spanLimits: { attributeValueLengthLimit: 16_384 },
      spanProcessors: [relay],
    }),
  );
}

function toMessage(span: ReadableSpan): ExecutorSpan {
  const { name, kind, startTime, endTime, status, attributes, events } = span;
  const plain = ({ traceId, spanId, traceFlags }: TraceContext) => ({ traceId, spanId, traceFlags });
  return {
    name: String(name),
    kind,
    scope: span.instrumentationScope,
    context: plain(span.spanContext()),
    parent: span.parentSpanContext && plain(span.parentSpanContext),
    startTime,
    endTime,
    status,
    attributes,
    links: span.links.map((link) => ({ context: plain(link.context), attributes: link.attributes })),
    events,
  };
}
