import { setMaxListeners } from "node:events";
import { hasReason } from "../../core/errors.js";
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
    try {
      const namespace = await store.namespace(name);
      for (const loop of LOOPS) void runLoop(loop, namespace, options, signal);
    } catch (error) {
      // Its shard may be down. The others do not wait for it.
      if (hasReason(error, "UNAVAILABLE")) known.delete(name);
      else if (!signal.aborted) store.log.error({ err: error }, "could not open a namespace");
    }
  };
  const discover = async () => {
    for (const bell = new Bell(); !signal.aborted; await bell.sleep(DISCOVERY_MS, signal)) {
      try {
        for (const name of await store.namespaceNames()) if (!known.has(name)) void start(name);
      } catch (error) {
        if (!signal.aborted) store.log.error({ err: error }, "could not list the namespaces");
      }
    }
  };
  void discover();
  return () => controller.abort();
}
