import { handleOf } from "./handle.js";

/** How many arrays, objects, Maps, Sets and Errors may enclose one another. */
export const MAX_DEPTH = 200;

/** The name of the class whose direct instance `value` is. Names, unlike prototypes, hold across `vm` contexts. */
export function classOf(value: object): string | undefined {
  const prototype: object | null = Object.getPrototypeOf(value);
  if (prototype === null || !Object.hasOwn(prototype, "constructor")) return undefined;
  return typeof prototype.constructor === "function" ? prototype.constructor.name : undefined;
}

/** True for an object literal, and for an object with no prototype. */
export function isPlainObject(value: object): boolean {
  const prototype: object | null = Object.getPrototypeOf(value);
  if (prototype === Object.prototype || prototype === null) return true;
  return classOf(value) === "Object" && Object.getPrototypeOf(prototype) === null;
}

/** For an array without holes. Counts values, since listing keys would make a string of every index. */
export function hasNamedProperties(array: readonly unknown[]): boolean {
  return Object.values(array).length !== array.length;
}

/** The quick check: true only if JSON carries `value` exactly and it has no handles. False settles nothing. */
export function isPlainJson(value: unknown, depth = 0): boolean {
  if (typeof value === "number") return Number.isFinite(value) && !Object.is(value, -0);
  if (typeof value === "string" || typeof value === "boolean" || value === null) return true;
  if (typeof value !== "object" || depth === MAX_DEPTH) return false;

  const prototype: unknown = Object.getPrototypeOf(value);
  const fields = value as Record<string, unknown>;
  if (prototype === Array.prototype && Array.isArray(value)) {
    for (let index = 0; index < value.length; index++) {
      if (!isPlainJson(value[index], depth + 1)) return false;
    }
    if (hasNamedProperties(value)) return false;
  } else if (prototype === Object.prototype) {
    for (const key in fields) {
      if (!isPlainJson(fields[key], depth + 1)) return false;
    }
  } else {
    return false;
  }
  return typeof fields.toJSON !== "function" && !handleOf(value) && Object.getOwnPropertySymbols(value).length === 0;
}

/** Adds an own property, even one called "__proto__". */
export function defineField(target: object, key: string, value: unknown, enumerable: boolean): void {
  Object.defineProperty(target, key, { value, enumerable, writable: true, configurable: true });
}
