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

/**
 * Removes the BullMQ queues of nodes that are gone. It looks for their keys, a page at a time, because a process that was
 * frozen can bring a queue back long after its node's end. Returns the next cursor.
 */
export async function removeGoneQueues(store: NamespaceStore, cursor: string): Promise<string> {
  const prefix = store.key("bull:node-");
  const [next, keys] = await store.redis.scan(cursor, "MATCH", `${prefix}*`, "COUNT", 1000);
  const nodes = [...new Set(keys.map((key) => key.slice(prefix.length, key.indexOf(":", prefix.length))))];
  const records = nodes.length > 0 ? await store.redis.hmget(store.key("nodes"), ...nodes) : [];
  for (const [at, node] of nodes.entries()) if (!records[at]) await store.tickets.obliterate(`node-${node}`);
  return next;
}
