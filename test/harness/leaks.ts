import { deepStrictEqual } from "node:assert";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Fleet } from "./fleet.js";
import { until } from "./until.js";

const PREFIX = "tf:{default}:";

/** What a namespace keeps when it has no tasks: its settings, its counters, its code and its live nodes. */
const LASTING = [
  /^(format|barrier|maintained-at|owners-resumed-at|measures|unowned-blobs|group-turns|group-losses)$/,
  /^(deployments|current-version|version-records|version-history)$/,
  /^(leases|nodes|offers|node-sizes|(soon-)?idle-nodes)$/,
  /^(samples:\d+|sampled|timings|counted-functions|timeline-nodes|index)$/,
  /^bull:[\w-]+:(meta|id|events|marker|stalled-check)$/,
];

/** Waits until the store holds no trace of any task, object or dead node. The gateways' retention must be short. */
export async function untilEmpty({ store, blobs }: Fleet, timeoutMs?: number): Promise<void> {
  // A removed group is remembered for an hour, which is cut short here.
  for (const timer of await store.zrange(`${PREFIX}timers`, "0", "-1")) {
    if (timer.startsWith("forgetGroup:")) await store.zadd(`${PREFIX}timers`, "XX", 0, timer);
  }
  const isEmpty = async () => {
    const live = await store.hkeys(`${PREFIX}nodes`);
    const left: string[] = [];
    for (const key of await store.keys(`${PREFIX}*`)) {
      const name = key.slice(PREFIX.length);
      const node = /^bull:node-(\w+):/.exec(name)?.[1];
      const lasts = LASTING.some((pattern) => pattern.test(name)) && (!node || live.includes(node));
      if (!lasts && (await store.pttl(key)) === -1) left.push(name);
    }
    const indexed = await store.hkeys(`${PREFIX}index`);
    // The open chapter, whose size is bounded, and each function's totals.
    left.push(...indexed.filter((field) => !/^(open$|block:|totals:)/.test(field)).map((field) => `index ${field}`));
    deepStrictEqual(left, [], `These keys are left: ${left.slice(0, 20).join(", ")}`);

    // An upload that a crash cut short has an hour to be named, and is then deleted.
    const uploads = await store.zrangebyscore(`${PREFIX}unowned-blobs`, Date.now(), "+inf");
    const known = (await store.hvals(`${PREFIX}deployments`)).join() + uploads.join();
    const folder = join(blobs, "default");
    const files = (existsSync(folder) ? readdirSync(folder) : []).filter((file) => !known.includes(file));
    deepStrictEqual(files, [], `These blobs are left: ${files.slice(0, 5).join(", ")}`);
    return true;
  };
  await until("the store is empty", isEmpty, timeoutMs);
}
