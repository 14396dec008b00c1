// Flow control: from a task's options to what its profile and its row must carry.

import type { RateLimit, TaskOptions } from "../../proto/gen/index.js";
import { wholeNumber } from "../checks.js";
import { invalid, quote } from "../errors.js";
import { checkLimit } from "../limits.js";
import { checkName } from "../names.js";
import { didYouMean } from "../suggest.js";

/** A concurrency limit, or with `perMs` a rate limit. Tasks whose limits agree in all but `max` share one count. */
export interface Limit {
  /** The function, or the name of a shared rate limit. */
  scope: string;
  max: number;
  perKey?: boolean;
  perMs?: number;
  unit?: string;
}

export interface FlowProfile {
  priority?: number;
  limits?: Limit[];
}

export interface FlowExtra {
  delayMs?: number;
  notBefore?: number;
  startWithinMs?: number;
  deadline?: number;
  limitKey?: string;
  fairnessKey?: string;
  weights?: Record<string, number>;
}

const MAX_PRIORITY = 100;
const MAX_RATE_LIMITS = 8;
const MAX_COUNT = 1e12;
const CENTURY_MS = 100 * 365 * 86_400_000;
/** The year 2200. A later time is a mistake of units. */
const LATEST_MS = Date.UTC(2200, 0);

const REQUESTS = "requests";

export function flowProfile(name: string, options: TaskOptions): FlowProfile {
  const { priority, concurrency, concurrencyPerKey, rateLimits = [] } = options;
  checkLimit(rateLimits.length, MAX_RATE_LIMITS, "Rate limits on one function");
  const limits = rateLimits.map((limit) => rateLimit(name, limit));
  if (concurrency !== undefined) limits.push({ scope: name, max: wholeNumber(concurrency, "concurrency", 2 ** 31) });
  if (concurrencyPerKey !== undefined) {
    limits.push({ scope: name, max: wholeNumber(concurrencyPerKey, "concurrencyPerKey", 2 ** 31), perKey: true });
  }
  if (new Set(limits.map((limit) => JSON.stringify({ ...limit, max: 0 }))).size < limits.length) {
    throw invalid("Two rate limits have the same unit and period.");
  }
  return {
    priority: priority ? wholeNumber(priority, "priority", MAX_PRIORITY, -MAX_PRIORITY) : undefined,
    limits: limits.length > 0 ? limits : undefined,
  };
}

function rateLimit(name: string, { limit = 0, perMs = 0, unit, perKey, sharedAs }: RateLimit): Limit {
  return {
    scope: sharedAs ? checkName(sharedAs, "A rate limit's shared name") : name,
    max: wholeNumber(limit, "A rate limit", MAX_COUNT),
    perKey: perKey || undefined,
    perMs: wholeNumber(perMs, "A rate limit's period, in milliseconds,", CENTURY_MS),
    unit: unit ? checkName(unit, "A rate limit's unit") : REQUESTS,
  };
}

/** Returns nothing for a task that uses none of it. Refuses a weight that its limit could never grant. */
export function flowExtra(options: TaskOptions, limits: readonly Limit[] = []): FlowExtra | undefined {
  const { delayMs, startAtMs, startWithinMs, startByMs, limitKey, fairnessKey, weights } = options;
  const isTimed = delayMs || startAtMs || startWithinMs !== undefined || startByMs;
  if (!isTimed && !limitKey && !fairnessKey && !weights && limits.length === 0) return undefined;
  if (startAtMs && startByMs && startByMs < startAtMs) throw invalid("startBy is earlier than startAt.");
  return {
    delayMs: delayMs ? wholeNumber(delayMs, "delay", CENTURY_MS, 0) : undefined,
    notBefore: startAtMs ? wholeNumber(startAtMs, "startAt", LATEST_MS, 0) : undefined,
    startWithinMs: startWithinMs === undefined ? undefined : wholeNumber(startWithinMs, "startWithin", CENTURY_MS, 0),
    deadline: startByMs ? wholeNumber(startByMs, "startBy", LATEST_MS, 0) : undefined,
    limitKey: limitKey || fairnessKey ? checkName(limitKey || fairnessKey, "A limit key") : undefined,
    fairnessKey: limitKey && fairnessKey ? checkName(fairnessKey, "A fairness key") : undefined,
    weights: checkWeights(weights ?? {}, limits),
  };
}

export function checkWeightAmounts(weights: Readonly<Record<string, number>>): Record<string, number> {
  for (const [unit, weight] of Object.entries(weights))
    wholeNumber(weight, `The weight in ${quote(unit)}`, MAX_COUNT, 0);
  return { ...weights };
}

function checkWeights(weights: Record<string, number>, limits: readonly Limit[]): Record<string, number> | undefined {
  const units = limits.flatMap((limit) => limit.unit ?? []);
  for (const unit of Object.keys(checkWeightAmounts(weights))) {
    if (!units.includes(unit)) throw invalid(`No rate limit counts ${quote(unit)}.${didYouMean(unit, units)}`);
  }
  for (const { unit, max } of limits) {
    if (unit === undefined) continue;
    const weight = Object.hasOwn(weights, unit) ? weights[unit] : unit === REQUESTS ? 1 : undefined;
    if (weight === undefined) throw invalid(`A rate limit counts ${quote(unit)}, so each call needs a weight for it.`);
    if (weight > max) throw invalid(`A weight of ${weight} ${unit} could never be granted by a limit of ${max}.`);
  }
  return Object.keys(weights).length > 0 ? weights : undefined;
}

/**
 * How long after its start a task is taken to have made the request that its rate limits count. Until then, or until it
 * ends, it occupies its share with no end in sight, so a late start cannot put two periods' requests into one.
 */
export function meteringMs(limits: readonly Limit[]): number | undefined {
  const periods = limits.flatMap((limit) => limit.perMs ?? []);
  return periods.length > 0 ? Math.min(Math.max(Math.min(...periods) / 16, 250), 10_000) : undefined;
}
