import { FleetError, messageOf, quote } from "../../core/errors.js";

const blamed = new WeakSet<object>();

export function placeOf(vertices: readonly string[], index: number): string {
  return `${vertices.length === 1 ? "Vertex" : "Vertices"} ${vertices.map(quote).join(", ")}, instance ${index}`;
}

/** Runs `act`, and says in its error where that began. The innermost place wins, as errors pass up a fused chain. */
export async function blaming<T>(place: string, act: () => T | Promise<T>): Promise<T> {
  try {
    return await act();
  } catch (cause) {
    if (cause instanceof FleetError && blamed.has(cause)) throw cause;
    const reason = cause instanceof FleetError ? cause.reason : "TASK_FAILED";
    const error = new FleetError(reason, `${place}: ${messageOf(cause)}`, { cause });
    blamed.add(error);
    throw error;
  }
}
