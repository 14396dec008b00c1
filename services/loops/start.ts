import { setMaxListeners } from "node:events";
import { Bell } from "../../core/signals.js";
import type { Store } from "../store/store.js";
import { blobCollection } from "./blob-collection.js";
import { cron } from "./cron.js";
import { expiry } from "./expiry.js";
import { groupPlacement } from "./group-placement.js";
import { history } from "./history.js";
import { type LoopOptions, runLoop } from "./loop.js";
import { maintenance } from "./maintenance.js";
import { relay } from "./relay.js";
import { routing } from "./routing.js";
import { sampling } from "./sampling.js";

export type { LoopOptions };

const LOOPS = [cron, maintenance, routing, groupPlacement, relay, expiry, history, sampling, blobCollection];
const DISCOVERY_MS = 500;

/** Runs every loop for every namespace, those that appear later included. Returns the function that stops them. */
export function startLoops(store: Store, options: LoopOptions): () => void {
  const controller = new AbortController();
  const { signal } = controller;
  setMaxListeners(0, signal);
  const known = new Set<string>();

  const start = async (name: string) => {
    known.add(name);
    const namespace = await store.namespace(name);
    for (const loop of LOOPS) void runLoop(loop, namespace, options, signal);
  };
  const discover = async () => {
    for (const bell = new Bell(); !signal.aborted; await bell.sleep(DISCOVERY_MS, signal)) {
      try {
        for (const name of await store.namespaceNames()) if (!known.has(name)) await start(name);
      } catch (error) {
        if (!signal.aborted) store.log.error({ err: error }, "could not open a namespace");
      }
    }
  };
  void discover();
  return () => controller.abort();
}
