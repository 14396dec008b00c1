import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { flush, get, getTask, nodes, put, ref } from "taskfleet";
import { expect } from "vitest";
import { LEASE_MS } from "../../services/store/lua-source.js";
import { echo, held, linesOf, logged } from "../fixtures/faults.js";
import { untilLogged } from "../harness/outcomes.js";
import { Program } from "../harness/processes.js";
import { scenario } from "../harness/scenario.js";
import { FULL_SIZE } from "../harness/size.js";
import { until } from "../harness/until.js";

const entry = "test/fixtures/faults.ts";
const numbers = (length) => Array.from({ length }, (_, index) => index);
const sortedLog = (file) =>
  linesOf(file)
    .map(Number)
    .toSorted((a, b) => a - b);
const untilStatus = ({ httpUrl }, status) =>
  until(`/readyz says ${status}`, async () => (await fetch(`${httpUrl}/readyz`)).status === status, 60_000);

scenario(
  "a client resends through another gateway what was not acknowledged, and nothing runs twice",
  { entry, gateways: 2 },
  async (fleet) => {
    const [log, gate] = [fleet.path("log"), fleet.path("gate")];
    const door = await fleet.proxy(fleet.gateways[0]!.address);
    fleet.connect({ address: `${door.address},${fleet.gateways[1]!.address}` });
    const awaited = held.run(fleet.path("held"), gate);
    await untilLogged(fleet.path("held"));

    door.loseReplies();
    const results = get(numbers(2000).map((value) => logged.options({ crashRetries: 0 }).remote(log, value)));
    await untilLogged(log);
    await fleet.gateways[0]!.stop("SIGKILL");
    writeFileSync(gate, "");
    expect([await results, await awaited]).toEqual([numbers(2000), 0]);
    expect(sortedLog(log)).toEqual(numbers(2000));
  },
);

scenario("a client leaves a gateway that has frozen", { entry, gateways: 2 }, async (fleet) => {
  await echo.run(0);
  fleet.gateways[0]!.child.kill("SIGSTOP");
  expect(await echo.run(1)).toBe(1);
});

scenario("a client leaves a gateway that has lost Redis", { entry }, async (fleet) => {
  const uplink = await fleet.proxy();
  const cutOff = await fleet.addGateway(["--redis", uplink.redisUrl]);
  fleet.connect({ address: `${cutOff.address},${fleet.gateways[0]!.address}` });
  const awaited = held.run(fleet.path("log"), fleet.path("gate"));
  await untilLogged(fleet.path("log"));
  uplink.partition();
  writeFileSync(fleet.path("gate"), "");
  await untilStatus(cutOff, 503);
  expect(await Promise.race([awaited, sleep(60_000, "stuck", { ref: false })])).toBe(0);
  uplink.heal();
  await untilStatus(cutOff, 200);
});

scenario(
  "with its client and every gateway killed, a graph finishes and a new client reads it by ID",
  { entry, gateways: 2 },
  async (fleet) => {
    const [log, gate] = [fleet.path("log"), fleet.path("gate")];
    const script = `
      import { flush, remote } from "taskfleet";
      const [log, gate] = process.argv.slice(1);
      const layer = (from, inputs) => Array.from({ length: 500 }, (_, at) => remote("logged").remote(log, from + at, inputs[at]));
      const first = layer(0, []);
      const middle = remote("held").remote(log + ".middle", gate, first);
      const last = remote("echo").remote(layer(500, first.map((one) => [one, middle])));
      await flush();
      console.log("stored", last.id);
      await last.get();`;
    const client = new Program(["--input-type=module", "--eval", script, log, gate], {
      env: { TASKFLEET_ADDRESS: fleet.address },
    });
    const [, id] = await client.line(/stored (\w+)/);
    await untilLogged(`${log}.middle`);
    await Promise.all([client, ...fleet.gateways].map((program) => program.stop("SIGKILL")));
    expect(linesOf(log)).toHaveLength(500);

    writeFileSync(gate, "");
    await untilLogged(log, 1000);
    fleet.connect({ address: (await fleet.addGateway()).address });
    expect(await ref(id!).get()).toEqual(numbers(1000).slice(500));
    expect(sortedLog(log)).toEqual(numbers(1000));
  },
);

scenario(
  "servers ride out a Redis that is down for longer than a lease, and are not ready meanwhile",
  { entry, workers: [["--cpus", "2", "--http-port", "0"]] },
  async (fleet) => {
    const [log, gate] = [fleet.path("log"), fleet.path("gate")];
    const [, httpUrl] = await fleet.workers[0]!.line(/HTTP on (\S+)/);
    const servers = [fleet.gateways[0]!, { httpUrl }];
    const [stored, large] = [await put("small"), await put(Buffer.alloc(100_000, 1))];
    const running = held.options({ crashRetries: 0 }).remote(log, gate);
    const result = echo.run([stored, running]);
    await Promise.all([flush(), untilLogged(log), ...servers.map((server) => untilStatus(server, 200))]);

    await fleet.killRedis();
    await Promise.all(servers.map((server) => untilStatus(server, 503)));
    expect((await fetch(`${httpUrl}/healthz`)).status).toBe(200);
    writeFileSync(gate, "");
    const meanwhile = echo.run("meanwhile");
    await sleep(LEASE_MS + 500);
    await fleet.startRedis();

    await Promise.all(servers.map((server) => untilStatus(server, 200)));
    expect([await result, await meanwhile]).toEqual([["small", 0], "meanwhile"]);
    expect(await large.get()).toEqual(Buffer.alloc(100_000, 1));
    expect((await nodes()).map((node) => node.id)).toEqual([fleet.workers[0]!.nodeId]);
  },
);

scenario("servers replace connections to Redis that have gone silent", { gateways: 0, workers: [] }, async (fleet) => {
  const uplink = await fleet.proxy();
  const flags = ["--redis", uplink.redisUrl];
  await Promise.all([fleet.addGateway(flags), fleet.addWorker([...flags, "--cpus", "1"])]);
  await fleet.deploy(entry);
  fleet.connect();
  await echo.run(0);
  uplink.silence();
  // More than one batch, so that some must come through BullMQ's blocking connection.
  expect(await get(numbers(2000).map((value) => echo.remote(value)))).toEqual(numbers(2000));
});

scenario("a result is awaited through a reconnect that overtakes its submission", { entry }, async (fleet) => {
  const uplink = await fleet.proxy();
  fleet.connect({ address: (await fleet.addGateway(["--redis", uplink.redisUrl])).address });
  const call = (json) => fleet.api.call("TaskService", "Call", { function: "echo", args: [{ json }] });
  await call("0");
  const lost = uplink.loseReplyTo(/submissions/);
  const first = call("1");
  await lost;
  // This one waits in the gateway behind the first, while the subscription is made anew.
  const second = call("2");
  await sleep(300);
  await fleet.store.client("KILL", "TYPE", "pubsub");
  expect(await Promise.all([first, second])).toMatchObject([
    { results: [{ json: "1" }] },
    { results: [{ json: "2" }] },
  ]);
});

scenario("work goes on when a gateway dies between its script and the BullMQ add", { entry }, async (fleet) => {
  const [busy, gate] = [fleet.path("busy"), fleet.path("gate")];
  const blockers = [held.remote(busy, gate), held.remote(busy, gate)];
  await untilLogged(busy, 2);
  const uplink = await fleet.proxy();
  const doomed = await fleet.addGateway(["--redis", uplink.redisUrl]);
  fleet.connect({ address: `${doomed.address},${fleet.gateways[0]!.address}` });
  const caught = uplink.swallow(/:bull:.*batch/s);
  const task = echo.remote("delivered");
  await caught;
  await doomed.stop("SIGKILL");
  expect((await getTask(task)).state).toBe("TASK_STATE_SCHEDULED");
  writeFileSync(gate, "");
  expect(await get([task, ...blockers])).toEqual(["delivered", 0, 0]);
});

scenario(
  "SIGTERM ends a gateway and a worker although Redis is down",
  { entry, env: { TASKFLEET_GRACE: "3s" } },
  async (fleet) => {
    held.remote(fleet.path("log"), fleet.path("gate"));
    await Promise.all([flush(), untilLogged(fleet.path("log"))]);
    await fleet.killRedis();
    const start = performance.now();
    expect(await Promise.all([fleet.gateways[0]!.stop(), fleet.workers[0]!.stop()])).toEqual([0, 0]);
    if (FULL_SIZE) expect(performance.now() - start).toBeLessThan(3000);
  },
);
