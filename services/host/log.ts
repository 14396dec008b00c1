import pino, { type Logger } from "pino";
import { parseTraceparent, validTraceparent } from "../../core/trace-context.js";

export type { Logger };

export type LogLevel = "debug" | "info" | "warn" | "error" | "silent";

/** ioredis hangs the failed command on its errors, and the arguments may be a password or users' values. */
const REDACTED = ["err.command.args", "err.previousErrors"];

/** The fields by which log tools link a line to its trace; none for a context that is absent or malformed. */
export function traceFields(traceparent: string | undefined): { trace_id?: string; span_id?: string } {
  const valid = validTraceparent(traceparent);
  const context = valid ? parseTraceparent(valid) : undefined;
  return { trace_id: context?.traceId, span_id: context?.spanId };
}

/** JSON lines on standard error, which leaves standard output to the `ready` line and to results. */
export function createLog(role: string, level: LogLevel): Logger {
  return pino(
    { level, redact: REDACTED, base: { role, pid: process.pid }, formatters: { level: (label) => ({ level: label }) } },
    pino.destination({ fd: 2, sync: true }),
  );
}
