import type { Group } from "./key-table.js";
import { compareIds } from "./keys.js";
import type { Workspace } from "./workspace.js";

export const JOIN_KINDS = ["inner", "left", "right", "full"] as const;
export type JoinKind = (typeof JOIN_KINDS)[number];

type Row = [key: unknown, left: unknown, right: unknown];

/** How many pieces of one key's right side stay in memory. */
const HELD_PIECES = 64;

/** A merge join of two sides that are sorted by key. A missing side is null. No key has to fit in memory. */
export function* join(
  left: Iterator<Group>,
  right: Iterator<Group>,
  kind: JoinKind,
  workspace: Workspace,
): Generator<Row> {
  let l = next(left);
  let r = next(right);
  while (l || r) {
    if (l && (!r || compareIds(l.id, r.id) < 0)) {
      if (kind === "left" || kind === "full") for (const value of l.values) yield [l.key, value, null];
      l = next(left);
    } else if (r && l?.id !== r.id) {
      if (kind === "right" || kind === "full") for (const value of r.values) yield [r.key, null, value];
      r = next(right);
    } else if (r) {
      const { id } = r;
      const matches: (() => unknown[])[] = [];
      for (; r?.id === id; r = next(right)) {
        matches.push(matches.length < HELD_PIECES ? held(r.values) : workspace.spill(r.values));
      }
      for (; l?.id === id; l = next(left)) {
        for (const read of matches) {
          const others = read();
          for (const value of l.values) for (const other of others) yield [l.key, value, other];
        }
      }
    }
  }
}

function next(side: Iterator<Group>): Group | undefined {
  const step = side.next();
  return step.done ? undefined : step.value;
}

function held(values: unknown[]): () => unknown[] {
  return () => values;
}
