import { deepStrictEqual, ok } from "node:assert";
import type { Redis } from "ioredis";
import { unpack } from "msgpackr";

/** What each node has reserved is the sum of the bundles on it, and no more than it has; the indexes agree. */
export async function auditGroups(redis: Redis, prefix: string): Promise<void> {
  const column = async (name: string) =>
    Object.values(await redis.hgetallBuffer(prefix + name)).map((data) => unpack(data));
  const [groups, offers] = [await column("groups"), await column("offers")];
  const live = groups.filter((group) => group.state !== "REMOVED");
  const sums = new Map(offers.map((offer) => [offer.node, {} as Record<string, number>]));
  for (const { id, state, strategy, bundles, nodes, prepared } of live) {
    const hosts = nodes.map((node, index) => node || prepared?.[index]).filter(Boolean);
    if (state === "PENDING") deepStrictEqual(hosts, [], `group ${id} is PENDING and holds something`);
    else if (state !== "RESCHEDULING") ok(hosts.length === bundles.length, `group ${id} holds only some bundles`);
    if (strategy === "STRICT_SPREAD") ok(new Set(hosts).size === hosts.length, `group ${id} has two bundles on a node`);
    if (strategy === "STRICT_PACK") ok(new Set(hosts).size <= 1, `group ${id} is on several nodes`);
    for (const [index, bundle] of bundles.entries()) {
      const node = nodes[index] || prepared?.[index];
      const sum = node ? sums.get(node) : {};
      ok(sum, `group ${id} has a bundle on the dead node ${node}`);
      for (const name in bundle) sum[name] = (sum[name] ?? 0) + bundle[name];
    }
  }
  for (const { node, total, reserved = {} } of offers) {
    deepStrictEqual(reserved, sums.get(node), `node ${node} has reserved something else than its bundles`);
    for (const name in reserved) ok(reserved[name] <= total[name], `node ${node} is over-reserved in ${name}`);
  }

  const ids = (some) => new Set(some.map((group) => group.id));
  const sorted = async (name: string) => new Set(await redis.zrange(prefix + name, "0", "-1"));
  deepStrictEqual(await sorted("live-groups"), ids(live), "the list of groups is wrong");
  const waiting = live.filter((group) => group.state !== "CREATED" && !group.prepared);
  deepStrictEqual(await sorted("waiting-groups"), ids(waiting), "the list of waiting groups is wrong");
  const named = live.filter((group) => group.name);
  deepStrictEqual(new Set(await redis.hvals(`${prefix}group-names`)), ids(named), "the names of groups are wrong");
  if (live.length === 0) deepStrictEqual(await redis.keys(`${prefix}groups-on:*`), [], "a node still lists a group");
}
