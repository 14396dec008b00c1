import type { Instance } from "./blueprint.js";

export type Awaitable<T> = T | Promise<T>;

/** Hands a batch to the next vertices. It resolves when they have room for another. */
export type Forward = (messages: unknown[]) => Promise<void>;

export interface RunningOperator {
  push(messages: unknown[]): Promise<void>;
  /** Called once, after the last message of the last epoch. */
  end?(): Promise<void>;
  save?(): unknown;
}

/** Starts one instance for one epoch. `saved` is absent in the first. */
export type Operator = (forward: Forward, instance: Instance, saved?: { state: unknown }) => RunningOperator;

/** A vertex with state. In a stream the state is checkpointed, so it must be a value that a task could return. */
export interface Compute<T, U, S> {
  init(instance: Instance): S;
  /** Returns the new state, which may be the old one, changed. */
  step(state: S, message: T, emit: (message: U) => void, instance: Instance): Awaitable<S>;
  /** Called when the input has ended. */
  end?(state: S, emit: (message: U) => void, instance: Instance): Awaitable<void>;
}

/** Enough messages that a promise between vertices costs nothing, and few enough that large ones fit in memory. */
export const BATCH_SIZE = 256;

export function mapping<T>(map: (message: T, instance: Instance) => unknown): Operator {
  return (forward, instance) => ({
    async push(messages) {
      const out: unknown[] = [];
      for (const message of messages) {
        const result = map(message as T, instance);
        out.push(result instanceof Promise ? await result : result);
      }
      await forward(out);
    },
  });
}

export function filtering<T>(keep: (message: T, instance: Instance) => unknown): Operator {
  return (forward, instance) => ({
    async push(messages) {
      const out: unknown[] = [];
      for (const message of messages) {
        const verdict = keep(message as T, instance);
        if (verdict instanceof Promise ? await verdict : verdict) out.push(message);
      }
      await forward(out);
    },
  });
}

export function flatMapping<T>(expand: (message: T, instance: Instance) => Awaitable<Iterable<unknown>>): Operator {
  return (forward, instance) => ({
    async push(messages) {
      let out: unknown[] = [];
      for (const message of messages) {
        const result = expand(message as T, instance);
        const items = result instanceof Promise ? await result : result;
        // An iterator that may have to pause costs as much per item as a short word does to count.
        if (Array.isArray(items) && out.length + items.length < BATCH_SIZE) {
          for (let at = 0; at < items.length; at++) out.push(items[at]);
          continue;
        }
        for (const item of items) {
          if (out.push(item) < BATCH_SIZE) continue;
          await forward(out);
          out = [];
        }
      }
      await forward(out);
    },
  });
}

export function computing<T, U, S>(compute: Compute<T, U, S>): Operator {
  return (forward, instance, saved) => {
    let state = saved ? (saved.state as S) : compute.init(instance);
    const out: unknown[] = [];
    const emit = (message: U) => void out.push(message);
    return {
      async push(messages) {
        for (const message of messages) {
          const next = compute.step(state, message as T, emit, instance);
          state = next instanceof Promise ? await next : next;
          if (out.length >= BATCH_SIZE) await forward(out.splice(0));
        }
        await forward(out.splice(0));
      },
      async end() {
        await compute.end?.(state, emit, instance);
        await forward(out.splice(0));
      },
      save: () => state,
    };
  };
}
