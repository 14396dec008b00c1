// The module that is deployed. Callers import it too, which is where their types come from.
import { task } from "taskfleet";

export type Counts = [word: string, count: number][];

function total(counts: Counts): Counts {
  const totals = new Map<string, number>();
  for (const [word, count] of counts) totals.set(word, (totals.get(word) ?? 0) + count);
  return [...totals];
}

export const countWords = task("countWords", (text: string) => {
  const words = text.toLowerCase().match(/\p{L}+/gu) ?? [];
  return total(words.map((word) => [word, 1]));
});

export const merge = task("merge", (parts: Counts[]) => total(parts.flat()));

export const commonest = task("commonest", (counts: Counts, howMany: number) =>
  counts.sort(([a, m], [b, n]) => n - m || a.localeCompare(b)).slice(0, howMany),
);

/** The smallest task, for a first call from the command line or grpcurl. */
export const add = task("add", (a: number, b: number) => a + b);
