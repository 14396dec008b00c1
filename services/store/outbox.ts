import type { NamespaceStore } from "./namespace-store.js";

/**
 * Replaces the tickets that BullMQ has lost, as when a process died between our script and the add, or between the pull
 * and the claim. `earlier` is what the last call returned: only a ticket that stood in the outbox then is in doubt.
 */
export async function relayOutbox(store: NamespaceStore, earlier: ReadonlySet<string>): Promise<Set<string>> {
  const outbox = await store.redis.hgetall(store.key("outbox"));
  const inDoubt = new Map<string, string[]>();
  for (const [ticket, queue] of Object.entries(outbox)) {
    if (earlier.has(ticket)) inDoubt.set(queue, [...(inDoubt.get(queue) ?? []), ticket]);
  }
  for (const [queue, tickets] of inDoubt) {
    if ((await store.tickets.countWaiting(queue)) < tickets.length) await store.run("reissue", { tickets });
  }
  return new Set(Object.keys(outbox));
}

/** Removes the BullMQ queues of nodes that are gone. */
export async function removeGoneQueues(store: NamespaceStore): Promise<void> {
  const gone = store.key("gone-nodes");
  for (const node of await store.redis.smembers(gone)) {
    await store.tickets.obliterate(`node-${node}`);
    await store.redis.srem(gone, node);
  }
}
