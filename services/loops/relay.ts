import { relayOutbox, removeGoneQueues } from "../store/outbox.js";
import type { Loop } from "./loop.js";

const ROUND_MS = 1000;

/** Keeps BullMQ in step with the outbox and the list of nodes. */
export const relay: Loop = ({ store }) => {
  let outstanding = new Set<string>();
  let cursor = "0";
  return async () => {
    outstanding = await relayOutbox(store, outstanding);
    cursor = await removeGoneQueues(store, cursor);
    return ROUND_MS;
  };
};
