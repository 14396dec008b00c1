import { FleetError, quote } from "../errors.js";
import { isPlainObject } from "./shapes.js";

/** The place in a value where the object `id` belongs. A path is array indexes and plain-object keys. */
export interface Slot {
  path: string[];
  id: string;
}

/** Puts `value` at `path`, in place, and returns the root (`value` itself for an empty path). */
export function fillSlot(root: unknown, path: readonly string[], value: unknown): unknown {
  let parent = root;
  for (const [depth, key] of path.entries()) {
    if (!hasEntry(parent, key)) {
      const missing = quote(path.slice(0, depth + 1).join("."));
      throw new FleetError("INVALID_ARGUMENT", `A reference belongs at ${missing}, but the value has no such place.`);
    }
    if (depth === path.length - 1) {
      parent[key] = value;
      return root;
    }
    parent = parent[key];
  }
  return value;
}

/** Own and enumerable only, which rules out prototypes and an array's length. */
function hasEntry(parent: unknown, key: string): parent is Record<string, unknown> {
  if (typeof parent !== "object" || parent === null) return false;
  return (Array.isArray(parent) || isPlainObject(parent)) && Object.prototype.propertyIsEnumerable.call(parent, key);
}
