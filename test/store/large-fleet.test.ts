import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { toUnits } from "../../core/scheduling/resources.js";
import { createLog } from "../../services/host/log.js";
import { LEASE_MS } from "../../services/store/lua-source.js";
import { newSubscriberId } from "../../services/store/namespace-store.js";
import { Store } from "../../services/store/store.js";
import { ownFleet } from "../harness/fleet.js";

test("in a large fleet an idle node may rest between heartbeats, and its lease covers the rest", async () => {
  const fleet = await ownFleet({ gateways: 0, workers: [] });
  const opened = await Store.open({ redisUrl: fleet.redis.url, blobs: fleet.blobs, log: createLog("test", "error") });
  onTestFinished(() => opened.close());
  const store = await opened.namespace("default");
  const total = toUnits({ cpu: 2 });
  const beat = (node) =>
    store.run("heartbeat", {
      report: { node, seen: 0, free: total },
      record: { host: "test", pid: 1, fetchedBytes: 0, executors: 0, version: "0" },
      activity: { beat: 0, sentAtMs: 0, timings: [], ended: [], running: [] },
      draining: false,
      join: { total, size: "one" },
    });
  const nodes = Array.from({ length: 32 }, newSubscriberId);
  await Promise.all(nodes.map(beat));
  await sleep(2);
  expect(await beat(nodes[0])).toMatchObject({ restMs: 0 });
  expect(await beat(newSubscriberId())).toMatchObject({ restMs: 0 });
  const before = Date.now();
  expect(await beat(nodes[0])).toMatchObject({ restMs: 2000 });
  expect(Number(await fleet.store.zscore(store.key("leases"), nodes[0]!))).toBeGreaterThanOrEqual(
    before + LEASE_MS + 2000,
  );
});
