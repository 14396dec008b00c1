import { FleetError, quote } from "../core/errors.js";

const revivers = new Map<string, (id: string) => unknown>();

/** Says how to rebuild a kind of handle that arrives inside a value. */
export function defineHandle(kind: string, revive: (id: string) => unknown): void {
  revivers.set(kind, revive);
}

export function reviveHandle(kind: string, id: string): unknown {
  const revive = revivers.get(kind);
  if (!revive) throw new FleetError("INVALID_ARGUMENT", `The value holds a handle of the unknown kind ${quote(kind)}.`);
  return revive(id);
}
