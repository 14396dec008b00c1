import { checkOptionNames } from "../core/checks.js";
import { FleetError } from "../core/errors.js";
import { type Duration, parseDuration } from "../core/units.js";
import type { RateLimit as WireRateLimit } from "../proto/gen/index.js";

/** At most `limit` in any period of length `per`, across the fleet. */
export interface RateLimit {
  limit: number;
  per: Duration;
  /** What it counts. Default "requests", of which each task is one; any other needs `weights` on each call. */
  unit?: string;
  /** Count for each `limitKey` on its own. */
  perKey?: boolean;
  /** Functions that give the same name here share one count. */
  sharedAs?: string;
}

export interface FlowOptions {
  /** From -100 to 100; higher starts first. Default 0, or the parent's. */
  priority?: number;
  /** Start no sooner than this long after submission. */
  delay?: Duration;
  /** Start no sooner than this. */
  startAt?: Date | number;
  /** Fail with DEADLINE_MISSED if it has not started this long after its submission or delay. */
  startWithin?: Duration;
  /** Fail with DEADLINE_MISSED if it has not started by then. */
  startBy?: Date | number;
  /** The most tasks of this function that run at once, across the fleet. */
  concurrency?: number;
  /** The same, for each `limitKey`. */
  concurrencyPerKey?: number;
  rateLimits?: readonly RateLimit[];
  /** What per-key limits and pauses go by. Default: the `fairnessKey`. */
  limitKey?: string;
  /** Tasks with different keys take turns, however many each has queued. */
  fairnessKey?: string;
  /** What this call costs, by the units of its rate limits: `{ tokens: 812 }`. */
  weights?: Readonly<Record<string, number>>;
}

export function toWireRateLimit(given: RateLimit): WireRateLimit {
  checkOptionNames(given, ["limit", "per", "unit", "perKey", "sharedAs"], "A rate limit");
  const { limit, per, unit, perKey, sharedAs } = given;
  return { limit, perMs: parseDuration(per, "A rate limit's period"), unit, perKey, sharedAs };
}

export function parseTime(time: Date | number, what: string): number {
  const ms = time instanceof Date ? time.getTime() : time;
  if (Number.isFinite(ms) && ms > 0) return Math.ceil(ms);
  throw new FleetError("INVALID_ARGUMENT", `${what} must be a Date, or milliseconds since 1970, not ${String(time)}.`);
}
