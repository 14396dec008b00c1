import type { Attributes, HrTime, SpanKind, SpanStatus } from "@opentelemetry/api";
import type { TraceContext } from "../../core/trace-context.js";

/** The argument that tells an executor that its supervisor exports spans. */
export const TRACE_FLAG = "--trace";

/** A span that user code has ended, on its way to the supervisor, which alone knows the collector and its secrets. */
export interface ExecutorSpan {
  name: string;
  kind: SpanKind;
  scope: { name: string; version?: string };
  context: TraceContext;
  parent?: TraceContext;
  startTime: HrTime;
  endTime: HrTime;
  status: SpanStatus;
  attributes: Attributes;
  links: { context: TraceContext; attributes?: Attributes }[];
  events: { name: string; time: HrTime; attributes?: Attributes }[];
}
