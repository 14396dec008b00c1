// Numbers and times, for people.
import prettyMs from "pretty-ms";
import { formatSize } from "../../../core/units.js";

export const NONE = "–";

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const clock = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" });
const calendar = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "long", hourCycle: "h23" });

export const formatCount = (count = 0): string => whole.format(count);
export const formatCompact = (amount: number): string => compact.format(amount);
export const formatClock = (atMs: number): string => clock.format(atMs);
export const formatDate = (atMs: number): string => calendar.format(atMs);

export function formatMs(durationMs: number | undefined): string {
  if (durationMs === undefined) return NONE;
  if (durationMs < 10) return `${whole.format(Math.max(0, durationMs))}ms`;
  return prettyMs(Math.round(durationMs), { unitCount: 2, secondsDecimalDigits: durationMs < 60_000 ? 1 : 0 });
}

export function plural(count = 0, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatAmount(resource: string, amount = 0): string {
  return resource === "memory" ? formatSize(amount) : formatCount(amount);
}

export function formatResources(resources: Record<string, number> = {}): string {
  const parts = Object.entries(resources).map(([name, amount]) => `${formatAmount(name, amount)} ${name}`);
  return parts.join(", ");
}

/** "strict pack" for GROUP_STRATEGY_STRICT_PACK. */
export function enumWord(value = ""): string {
  return value
    .replace(/^(\w+_STATE|GROUP_STRATEGY|OVERLAP|CATCH_UP)_/, "")
    .toLowerCase()
    .replaceAll("_", " ");
}
