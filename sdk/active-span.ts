import { formatTraceparent, type TraceContext } from "../core/trace-context.js";

// Where every 1.x copy of @opentelemetry/api keeps what the application registered, and a context its span.
const API = Symbol.for("opentelemetry.js.api.1");
const SPAN = Symbol.for("OpenTelemetry Context Key SPAN");

interface Registry {
  context?: { active(): { getValue(key: symbol): { spanContext(): TraceContext } | undefined } };
}

/** The caller's active span, if the application has registered OpenTelemetry. Imports nothing. */
export function activeTraceparent(): string | undefined {
  const span = (globalThis as { [API]?: Registry })[API]?.context?.active().getValue(SPAN);
  return span && formatTraceparent(span.spanContext());
}
