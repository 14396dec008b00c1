import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { flush, ref } from "taskfleet";
import { expect, test } from "vitest";
import { freePorts } from "../../services/host/free-ports.js";
import { draw, logged } from "../fixtures/failover.js";
import { readRows } from "../harness/audit.js";
import { ownFleet } from "../harness/fleet.js";
import { FaultyProxy } from "../harness/proxy.js";
import { RedisNode, startSentinel } from "../harness/redis-topologies.js";
import { SteadyLoad } from "../harness/steady-load.js";
import { until } from "../harness/until.js";

const entry = "test/fixtures/failover.ts";
const lines = (file) => (existsSync(file) ? readFileSync(file, "utf8").trim().split("\n") : []);

/** A primary and a replica behind one address, as a hosted service has them. */
async function behindOneAddress(waitReplicas) {
  let [old, next, door] = [] as unknown as [RedisNode, RedisNode, FaultyProxy];
  const topology = async (options) => {
    [old, next] = (await freePorts(2)).map((port) => new RedisNode(port, options, [])) as [RedisNode, RedisNode];
    await old.start();
    await next.start("--replicaof", "127.0.0.1", String(old.port));
    await old.hasReplicas(1);
    door = await FaultyProxy.start(old.address);
    const stop = () => Promise.all([old.kill(), next.kill()]).then(() => door.close());
    return {
      url: `redis://${door.address}`,
      nodes: [old, next],
      primaryOf: async () => old,
      mend: async () => {},
      stop,
    };
  };
  const fleet = await ownFleet({ entry, topology, env: { TASKFLEET_WAIT_REPLICAS: waitReplicas } });
  const [gate, log] = [fleet.path("gate"), fleet.path("draws")];
  const drawn = draw.remote(gate, log);
  await until("the replica knows that the task runs", async () => {
    return lines(log).length > 0 && (await old.admin.set("mark", 2)) && (await old.admin.wait(1, 1000)) === 1;
  });
  return {
    fleet,
    old,
    drawn,
    log,
    /** The old primary goes on accepting writes, which no replica gets. */
    promote: () => next.admin.replicaof("NO", "ONE"),
    finishTask: () => writeFileSync(gate, ""),
    /** The old primary drops what it alone had. Its clients stay connected, and get READONLY. */
    demote: async () => {
      door.target = next.address;
      await old.admin.replicaof("127.0.0.1", next.port);
    },
  };
}

test("a deposed primary's writes are neither acknowledged, delivered nor run, and are made again on the new one", async () => {
  const { fleet, old, drawn, log, promote, finishTask, demote } = await behindOneAddress("1");
  const events: string[] = [];
  const result = drawn.get().finally(() => events.push("delivered"));
  await logged.run(fleet.path("warm"), 0);
  await promote();
  finishTask();
  const late = logged.remote(fleet.path("late"), 7);
  const flushed = flush().then(() => events.push("acknowledged"));

  await until("the old primary has the result", async () =>
    [...(await readRows(old.admin)).values()].some((row) => row.value === `j"${lines(log)[1]}"`),
  );
  const { httpUrl } = fleet.gateways[0]!;
  await until("the gateway is not ready", async () => (await fetch(`${httpUrl}/readyz`)).status === 503);
  expect([events, lines(fleet.path("late"))]).toEqual([[], []]);
  expect(fleet.gateways[0]!.stderr).toContain("until Redis's replicas catch up: 0 of 1 answer");

  await demote();
  await flushed;
  expect([await late.get(), lines(fleet.path("late"))]).toEqual([7, ["7"]]);
  const delivered = await result;
  fleet.connect();
  expect(await ref(drawn.id).get()).toBe(delivered);
});

test("with --wait-replicas 0 the same failover loses an acknowledged task, and the fleet goes on", async () => {
  const { fleet, drawn, promote, finishTask, demote } = await behindOneAddress("0");
  await promote();
  finishTask();
  const lost = logged.remote(fleet.path("late"), 7);
  expect(await lost.get()).toBe(7);
  await drawn.get();
  await demote();
  fleet.connect();
  expect(await logged.run(fleet.path("later"), 8)).toBe(8);
  await expect(ref(lost.id).get()).rejects.toMatchObject({ reason: "UNKNOWN_REFERENCE" });
  expect(await ref(drawn.id).get()).toEqual(expect.any(String));
});

test("under Sentinel, killing the primary loses nothing that was acknowledged or delivered", {
  timeout: 180_000,
}, async () => {
  const fleet = await ownFleet({ entry, topology: (options) => startSentinel({ ...options, failoverMs: 1000 }) });
  const load = new SteadyLoad(4, 2);
  await load.progress(40);
  await (await fleet.redis.topology!.primaryOf("default")).kill();
  await load.progress(80);
  expect(await load.verify(() => fleet.connect())).toBeGreaterThan(120);
});
