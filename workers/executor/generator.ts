import { types } from "node:util";
import type { ItemRequest } from "../link/messages.js";
import { encodeItem } from "./values.js";

/** The generator is paused while this many items, or bytes, are not yet stored. */
const WINDOW_ITEMS = 1000;
const WINDOW_BYTES = 8 * 1024 * 1024;

type AnyGenerator = Generator<unknown, unknown> | AsyncGenerator<unknown, unknown>;

export function isGenerator(value: unknown): value is AnyGenerator {
  return typeof value === "object" && types.isGeneratorObject(value);
}

/** Runs a generator, storing each item. Settles as the generator does, once every item is stored. */
export async function drain(
  generator: AnyGenerator,
  store: (item: ItemRequest) => Promise<unknown>,
  signal: AbortSignal,
): Promise<unknown> {
  let stored: Promise<unknown> = Promise.resolve();
  let [items, bytes] = [0, 0];
  try {
    for (let position = 0; ; position++) {
      const next = await generator.next();
      signal.throwIfAborted();
      if (next.done) {
        stored = store({ kind: "item", position });
        return next.value;
      }
      const { size, ...item } = encodeItem(next.value, `item ${position}`);
      stored = store({ kind: "item", position, ...item });
      // Items are stored in order, and a failure fails all after it, so only the latest needs an eye kept on it.
      stored.catch(() => {});
      bytes += size;
      if (++items < WINDOW_ITEMS && bytes < WINDOW_BYTES) continue;
      await stored;
      [items, bytes] = [0, 0];
    }
  } finally {
    // Lets its `finally` blocks run if it is being stopped.
    await generator.return(undefined);
    await stored;
  }
}
