import { FleetError, quote } from "../errors.js";
import { formatSize } from "../units.js";

/** Resources are counted in integers of 1/10,000, so that sums are exact. */
export const UNIT = 10_000;

/** Amounts by name, in units. `memory` alone is counted in plain bytes, which keeps it a safe integer. */
export type Resources = Readonly<Record<string, number>>;

const MAX_NAMES = 32;
const MAX_AMOUNT = 1e9;
const NAME = /^[A-Za-z][\w./-]{0,62}$/;

/** Checks amounts as users write them (0.5 CPUs, bytes of memory) and converts them to units, sorted by name. */
export function toUnits(amounts: Readonly<Record<string, number>>): Resources {
  const entries = Object.entries(amounts).sort(([a], [b]) => (a < b ? -1 : 1));
  if (entries.length > MAX_NAMES) {
    throw new FleetError("LIMIT_EXCEEDED", `${entries.length} resources are named; the limit is ${MAX_NAMES}.`);
  }
  return Object.fromEntries(entries.map(([name, amount]) => [name, unitsOf(name, amount)]));
}

function unitsOf(name: string, amount: number): number {
  const refuse = (rule: string) =>
    new FleetError("INVALID_ARGUMENT", `Resource ${quote(name)} with amount ${amount} is invalid: ${rule}.`);
  if (!NAME.test(name) || name in Object.prototype) {
    throw refuse("a name starts with a letter and has at most 63 letters, digits or _ . / -");
  }
  if (!Number.isFinite(amount) || amount < 1 / UNIT) throw refuse("an amount is a finite number of at least 0.0001");
  if (amount > 1 && !Number.isInteger(amount)) throw refuse("an amount above 1 is a whole number");
  if (name === "memory") {
    if (!Number.isSafeInteger(amount)) throw refuse("memory is a whole number of bytes");
    return amount;
  }
  if (amount > MAX_AMOUNT) throw refuse(`an amount is at most ${MAX_AMOUNT}`);
  return Math.round(amount * UNIT);
}

/** The inverse of `toUnits`. */
export function toAmounts(resources: Resources): Record<string, number> {
  return Object.fromEntries(
    Object.entries(resources).map(([name, units]) => [name, name === "memory" ? units : units / UNIT]),
  );
}

/** Like `toUnits` for amounts that the fleet reported, which may be 0 or any fraction. */
export function fromAmounts(amounts: Readonly<Record<string, number>> = {}): Resources {
  return Object.fromEntries(
    Object.entries(amounts).map(([name, amount]) => [name, name === "memory" ? amount : Math.round(amount * UNIT)]),
  );
}

export function fits(demand: Resources, free: Resources): boolean {
  for (const name in demand) if ((demand[name] ?? 0) > (free[name] ?? 0)) return false;
  return true;
}

/** `base + times × change`, name by name. */
export function plus(base: Resources, change: Resources, times = 1): Resources {
  const sum: Record<string, number> = { ...base };
  for (const name in change) sum[name] = (sum[name] ?? 0) + times * (change[name] ?? 0);
  return sum;
}

export function minus(base: Resources, change: Resources): Resources {
  return plus(base, change, -1);
}

/** For people: `cpu 0.5, memory 512MB`. */
export function describeResources(resources: Resources): string {
  const parts = Object.entries(toAmounts(resources)).map(
    ([name, amount]) => `${name} ${name === "memory" ? formatSize(amount) : amount}`,
  );
  return parts.join(", ") || "nothing";
}

/** Without the names of which nothing is left. */
export function positive(resources: Resources): Resources {
  return Object.fromEntries(Object.entries(resources).filter(([, units]) => units > 0));
}
