import pino, { type Logger } from "pino";

export type { Logger };

export type LogLevel = "debug" | "info" | "warn" | "error" | "silent";

/** ioredis hangs the failed command on its errors, and the arguments may be a password or users' values. */
const REDACTED = ["err.command.args", "err.previousErrors"];

/** JSON lines on standard error, which leaves standard output to the `ready` line and to results. */
export function createLog(role: string, level: LogLevel): Logger {
  return pino(
    { level, redact: REDACTED, base: { role, pid: process.pid }, formatters: { level: (label) => ({ level: label }) } },
    pino.destination({ fd: 2, sync: true }),
  );
}
