// The W3C `traceparent` format, with no OpenTelemetry package behind it.

/** Names a span. It has the shape of OpenTelemetry's SpanContext. */
export interface TraceContext {
  traceId: string;
  spanId: string;
  traceFlags: number;
}

const TRACEPARENT = /^00-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}$/;

/** A context that does not parse is ignored, as the standard asks. */
export function validTraceparent(text: string | undefined): string | undefined {
  return text && TRACEPARENT.test(text) ? text : undefined;
}

/** For a text that is known to be valid. */
export function parseTraceparent(text: string): TraceContext {
  return { traceId: text.slice(3, 35), spanId: text.slice(36, 52), traceFlags: Number.parseInt(text.slice(53), 16) };
}

export function formatTraceparent({ traceId, spanId, traceFlags }: TraceContext): string {
  return `00-${traceId}-${spanId}-0${traceFlags & 1}`;
}

export function isSampled({ traceFlags }: TraceContext): boolean {
  return (traceFlags & 1) === 1;
}

/**
 * The span of one attempt at a task. Its executor and its supervisor both work it out, so it need not travel: a node's
 * ID is 8 random hex digits, and a node gives each attempt its own handle.
 */
export function attemptContext({ traceId, traceFlags }: TraceContext, nodeId: string, handle: number): TraceContext {
  return { traceId, spanId: nodeId + (handle >>> 0).toString(16).padStart(8, "0"), traceFlags };
}
