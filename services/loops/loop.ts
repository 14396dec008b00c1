import { Bell } from "../../core/signals.js";
import type { NamespaceStore } from "../store/namespace-store.js";

export interface LoopOptions {
  /** How long results stay after their task has ended. */
  retentionMs: number;
}

export interface LoopContext extends LoopOptions {
  store: NamespaceStore;
  /** Rings to start the next round now. */
  bell: Bell;
  signal: AbortSignal;
}

/**
 * A background loop of one namespace. It sets itself up and returns its round, which says how long to sleep. Every loop
 * is safe with any number of gateways.
 */
export type Loop = (context: LoopContext) => (() => Promise<number>) | Promise<() => Promise<number>>;

const AFTER_ERROR_MS = 1000;

export async function runLoop(loop: Loop, store: NamespaceStore, options: LoopOptions, signal: AbortSignal) {
  const bell = new Bell();
  let round: (() => Promise<number>) | undefined;
  while (!signal.aborted) {
    let sleepMs = AFTER_ERROR_MS;
    try {
      round ??= await loop({ ...options, store, bell, signal });
      sleepMs = await round();
    } catch (error) {
      store.report(error, `the ${loop.name} loop failed, and will try again`);
    }
    if (sleepMs > 0) await bell.sleep(sleepMs, signal);
  }
}
