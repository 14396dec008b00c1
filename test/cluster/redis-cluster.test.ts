import { describe, expect, onTestFinished, test } from "vitest";
import { GrpcTransport } from "../../sdk/transport/grpc-transport.js";
import { resolveConnection } from "../../sdk/transport/options.js";
import { sharedFleet } from "../harness/fleet.js";
import { startCluster } from "../harness/redis-topologies.js";
import { SteadyLoad } from "../harness/steady-load.js";
import { until } from "../harness/until.js";

describe("on three shards", { timeout: 180_000 }, () => {
  const fleet = sharedFleet({ entry: "test/fixtures/failover.ts", topology: startCluster });
  const primaryOf = (tag) => fleet.redis.topology!.primaryOf(tag);
  const nodes = () => fleet.redis.topology!.nodes;
  const putIn = (namespace) => {
    const api = new GrpcTransport(resolveConnection({ address: fleet.address, namespace }));
    onTestFinished(() => api.close());
    return api
      .stream("ObjectService", "Put", { value: { raw: Buffer.alloc(10) } })
      .next()
      .then(
        () => "stored",
        (error) => error.reason,
      );
  };
  const refusal = async (...flags) => {
    const gateway = fleet.spawn("gateway", ["--port", "0", ...flags]);
    expect(await gateway.exited).toBe(1);
    return gateway.stderr;
  };

  test("namespaces are spread over the shards, and a full shard refuses only its own", async () => {
    const names = ["a", "b", "c"];
    const shards = await Promise.all(names.map(primaryOf));
    expect(new Set(shards).size).toBe(3);
    expect(await Promise.all(names.map(putIn))).toEqual(["stored", "stored", "stored"]);
    for (const [at, name] of names.entries()) expect(await shards[at]!.admin.hlen(`tf:{${name}}:rows`)).toBe(1);

    const { admin } = shards[0]!;
    const [, ceiling] = (await admin.config("GET", "maxmemory")) as string[];
    await admin.config("SET", "maxmemory", "1mb");
    await until("the full shard refuses", async () => (await putIn("a")) === "STORE_FULL");
    expect([await putIn("b"), await putIn("c")]).toEqual(["stored", "stored"]);
    await admin.config("SET", "maxmemory", ceiling!);
  });

  test("a server does not start on one badly set shard, too few replicas or the wrong kind of URL", async () => {
    const { admin, address } = nodes()[1]!;
    await admin.config("SET", "maxmemory-policy", "allkeys-lru");
    expect(await refusal()).toContain(`The shard at ${address}: Redis may evict`);
    await admin.config("SET", "maxmemory-policy", "noeviction");
    expect(await Promise.all([refusal("--wait-replicas", "2"), refusal("--redis", `redis://${address}`)])).toEqual([
      expect.stringContaining("1 replicas online, and taskfleet waits for 2"),
      expect.stringContaining("Use redis+cluster://"),
    ]);
  });

  test("nothing is lost when a busy namespace's shard fails over, and then its slot moves key by key", async () => {
    const load = new SteadyLoad(4, 2);
    await load.progress(40);
    const first = await primaryOf("default");
    const source = nodes()[nodes().indexOf(first) + 3]!;
    // As when the primary is cut off: the replica does not wait to have all its writes.
    await source.admin.cluster("FAILOVER", "TAKEOVER");
    await source.hasReplicas(1);
    await load.progress(40);

    const target = nodes().find((node) => node !== first)!;
    const slot = await source.admin.cluster("KEYSLOT", "default");
    const [from, to] = [await source.admin.cluster("MYID"), await target.admin.cluster("MYID")];
    await until("the target knows of the failover", () => target.admin.cluster("SETSLOT", slot, "IMPORTING", from));
    await source.admin.cluster("SETSLOT", slot, "MIGRATING", to);
    for (let key; ([key] = await source.admin.cluster("GETKEYSINSLOT", slot, 1)) && key; ) {
      await source.admin.migrate("127.0.0.1", target.port, key, 0, 20_000);
    }
    for (const { admin } of [target, source]) await admin.cluster("SETSLOT", slot, "NODE", to);
    await load.progress(80);
    expect(await load.verify(() => fleet.connect())).toBeGreaterThan(160);
    expect(await target.admin.hlen("tf:{default}:rows")).toBeGreaterThan(160);
  });
});
