export function* slices<T>(items: readonly T[], size: number): Generator<T[]> {
  for (let from = 0; from < items.length; from += size) yield items.slice(from, from + size);
}

/** Cuts a list into runs that weigh at most `limit`. An item that is heavier by itself gets a run of its own. */
export function* slicesByWeight<T>(items: readonly T[], limit: number, weigh: (item: T) => number): Generator<T[]> {
  let from = 0;
  let weight = 0;
  for (let at = 0; at < items.length; at++) {
    const itemWeight = weigh(items[at] as T);
    if (at > from && weight + itemWeight > limit) {
      yield items.slice(from, at);
      [from, weight] = [at, 0];
    }
    weight += itemWeight;
  }
  if (from < items.length) yield items.slice(from);
}
