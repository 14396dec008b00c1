import { type Logger, pino } from "pino";

export type { Logger };

export const LOG_LEVELS = ["debug", "info", "warn", "error", "silent"] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

/** JSON lines on standard error, which leaves standard output to the `ready` line and to results. */
export function createLog(role: string, level: LogLevel): Logger {
  return pino(
    { level, base: { role, pid: process.pid }, formatters: { level: (label) => ({ level: label }) } },
    pino.destination({ fd: 2, sync: true }),
  );
}
