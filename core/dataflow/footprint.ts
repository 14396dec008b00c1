/** Past this a value is simply large, and a value that contains itself stops being counted. */
const MOST = 64 * 1024 * 1024;
const OBJECT = 48;
const FIELD = 16;

/** About how many bytes of memory a value takes. It decides when buffers are sent or spilled, so it must be quick. */
export function footprint(value: unknown): number {
  if (typeof value !== "object" || value === null) return typeof value === "string" ? 24 + value.length : 8;
  let bytes = 0;
  const pending: object[] = [value];
  for (let next = pending.pop(); next !== undefined && bytes < MOST; next = pending.pop()) {
    if (ArrayBuffer.isView(next) || next instanceof ArrayBuffer) {
      bytes += 4 * OBJECT + next.byteLength;
      continue;
    }
    bytes += OBJECT;
    const items: Iterable<unknown> =
      Array.isArray(next) || next instanceof Map || next instanceof Set ? next : Object.values(next);
    for (const item of items) {
      bytes += typeof item === "string" ? FIELD + FIELD + item.length : FIELD;
      if (typeof item === "object" && item !== null) pending.push(item);
    }
  }
  return bytes;
}

/** Cuts a sequence into arrays of at most `maxCount` items that end once they reach `maxBytes`. */
export function* inBatches<T>(items: Iterable<T>, maxBytes: number, maxCount = Infinity): Generator<T[]> {
  let batch: T[] = [];
  let bytes = 0;
  for (const item of items) {
    batch.push(item);
    bytes += footprint(item);
    if (bytes >= maxBytes || batch.length >= maxCount) {
      yield batch;
      batch = [];
      bytes = 0;
    }
  }
  if (batch.length > 0) yield batch;
}
