import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect, put } from "taskfleet";
import { expect, onTestFinished, test } from "vitest";
import { GrpcTransport } from "../../sdk/transport/grpc-transport.js";
import { resolveConnection } from "../../sdk/transport/options.js";
import { invert } from "../fixtures/failover.js";
import { auditStore } from "../harness/audit.js";
import { HUB_IP, makeNetwork } from "../harness/network.js";
import { CLI, Program, ROOT, taskfleet } from "../harness/processes.js";
import { startSentinel } from "../harness/redis-topologies.js";
import { startS3 } from "../harness/s3.js";
import { SteadyLoad } from "../harness/steady-load.js";
import { until } from "../harness/until.js";

test.runIf(process.env.TEST_NETWORK)(
  "a fleet on seven hosts loses nothing to a partitioned worker, a killed primary and a partitioned primary",
  { timeout: 600_000 },
  async ({ annotate }) => {
    const folder = mkdtempSync(join(tmpdir(), "tf-network-"));
    onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
    const own = join(folder, "own");
    mkdirSync(own);
    const addHost = makeNetwork(own);
    const hosts = (count) => Promise.all(Array.from({ length: count }, addHost));
    const [redisHosts, gatewayHosts, workerHosts] = [await hosts(3), await hosts(2), await hosts(2)];
    const [s3, redis] = await Promise.all([startS3(HUB_IP), startSentinel({ folder, failoverMs: 3000 }, redisHosts)]);
    onTestFinished(() => s3.stop().finally(() => redis.stop()));

    const token = (await taskfleet(["token", "create", "--role", "deploy", "--redis", redis.url])).stdout.trim();
    const serve = async ({ wrapper }, ...args) => {
      const env = { ...s3.env, TASKFLEET_REDIS: redis.url, TASKFLEET_BLOBS: s3.location, TMPDIR: own };
      const server = new Program([CLI, ...args], { wrapper, env });
      onTestFinished(() => server.stop("SIGKILL").then(() => {}));
      await server.line(/^ready/m);
      return server;
    };
    const servers = await Promise.all([
      ...workerHosts.map((host) => serve(host, "worker", "--cpus", "2", "--cache-dir", own)),
      ...gatewayHosts.map((host) => serve(host, "gateway", "--host", host.ip)),
    ]);
    const address = gatewayHosts.map(({ ip }) => `${ip}:7070`).join(",");
    const env = { TASKFLEET_ADDRESS: address, TASKFLEET_TOKEN: token };
    expect(await taskfleet(["deploy", `${ROOT}test/fixtures/failover.ts`], { env })).toMatchObject({ code: 0 });
    connect({ address, token });
    const api = new GrpcTransport(resolveConnection({ address, token }));
    onTestFinished(() => api.close());
    const nodeIds = async () => (await api.call("NodeService", "ListNodes", {})).nodes!.map((node) => node.id!);

    const load = new SteadyLoad(6, 50);
    const large = await put(Buffer.alloc(5_000_000, 9));
    const step = async (what, action) => {
      const started = Date.now();
      await action();
      await load.progress(100);
      expect((await invert.run(large)).subarray(0, 2)).toEqual(Buffer.of(246, 9));
      await annotate(`${what}: ${Date.now() - started} ms`);
    };
    const nextPrimary = (old) =>
      until("a replica is promoted", async () => (await redis.primaryOf("default")) !== old, 90_000);

    await step("both workers work", async () => {
      for (const node of await nodeIds()) await load.progress(10, node);
    });
    await step("a worker is partitioned", async () => {
      workerHosts[0]!.partition();
      await until("its lease has ended", async () => (await nodeIds()).length === 1, 60_000);
    });
    await step("it is healed", async () => {
      const [survivor] = await nodeIds();
      workerHosts[0]!.heal();
      const back = await until(
        "it has joined again",
        async () => (await nodeIds()).find((id) => id !== survivor),
        60_000,
      );
      await load.progress(10, back);
    });
    await step("the primary is killed", async () => {
      const old = await redis.primaryOf("default");
      await old.kill();
      await nextPrimary(old);
    });
    await step("it returns as a replica", () => redis.mend());
    const deposed = await redis.primaryOf("default");
    const deposedHost = redisHosts[redis.nodes.indexOf(deposed)]!;
    await step("the next primary is partitioned", async () => {
      deposedHost.partition();
      await nextPrimary(deposed);
    });
    await step("it is healed, and told to follow", async () => {
      deposedHost.heal();
      await until("it is a replica", async () => !(await deposed.isPrimary()), 90_000);
    });

    const checked = await load.verify(() => {
      const connection = connect({ address, token });
      onTestFinished(() => connection.close());
    });
    await annotate(`${checked} acknowledged tasks were read back unchanged`);
    await auditStore(redis.url, own, true);
    expect(servers.flatMap(({ stderr }) => stderr.match(/.*"level":"error".*/g) ?? [])).toEqual([]);
  },
);
