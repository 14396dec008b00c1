import { type Mode } from "../../../core/dataflow/graph.js";
import { invalid } from "../../../core/errors.js";
import { BATCH_SIZE } from "../operators.js";
import type { Source } from "./connector.js";

/** The part of `total` things that one instance gets: from the first number to before the second. */
export function shareOf(
  total: number,
  { index, parallelism }: { index: number; parallelism: number },
): [number, number] {
  const cut = (at: number) => Math.floor(total / parallelism) * at + Math.min(at, total % parallelism);
  return [cut(index), cut(index + 1)];
}

export function arraySource<T>(items: readonly T[]): Source<T, number> {
  if (!Array.isArray(items)) throw invalid(`array() needs an array, and got ${typeof items}.`);
  return {
    *read(reading) {
      const [start, end] = shareOf(items.length, reading);
      for (let position = reading.position ?? start; position < end; ) {
        const messages = items.slice(position, Math.min(end, position + BATCH_SIZE, position + reading.limit));
        position += messages.length;
        yield { messages, position };
      }
    },
  };
}

export function rangeSource(count: number, mode: Mode): Source<number, number> {
  if (!(Number.isSafeInteger(count) && count >= 0) && !(count === Infinity && mode === "STREAMING")) {
    throw invalid(`range() needs a whole number of at least 0 or, in a stream, Infinity. It got ${String(count)}.`);
  }
  return {
    *read({ index, parallelism, limit, position = index }) {
      while (position < count) {
        const messages: number[] = [];
        for (; position < count && messages.length < Math.min(limit, BATCH_SIZE); position += parallelism) {
          messages.push(position);
        }
        yield { messages, position };
      }
    },
  };
}

/** The position is that of the next object: an object is read within one epoch. */
export function objectsSource<T>(refs: readonly unknown[]): Source<T, number> {
  if (!Array.isArray(refs)) throw invalid(`objects() needs an array of Refs or IDs, and got ${typeof refs}.`);
  if (refs.some((ref) => Array.isArray(ref))) {
    throw invalid("objects() got values in place of Refs. Pass each Ref to the dataflow as byRef(ref), or as its id.");
  }
  return {
    async *read(reading) {
      const [start, end] = shareOf(refs.length, reading);
      for (let at = reading.position ?? start; at < end; at++) {
        const messages = await reading.get(refs[at]);
        if (!Array.isArray(messages)) throw invalid(`Object ${at} of objects() is not an array.`);
        yield { messages, position: at + 1 };
      }
    },
  };
}
