import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { get } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { GrpcTransport } from "../../sdk/transport/grpc-transport.js";
import { resolveConnection } from "../../sdk/transport/options.js";
import { startRedis } from "../../services/host/embedded-redis/start.js";
import { freePorts } from "../../services/host/free-ports.js";
import { Dialer } from "../../services/store/connection.js";
import { add, surroundings } from "../fixtures/security.js";
import { makeAuthority } from "../harness/certificates.js";
import { ownFleet, sharedFleet } from "../harness/fleet.js";
import { taskfleet } from "../harness/processes.js";
import { RedisNode, spawnSentinel } from "../harness/redis-topologies.js";
import { until } from "../harness/until.js";

const entry = "test/fixtures/security.ts";
const folder = mkdtempSync(join(tmpdir(), "tf-tls-"));
const [ours, foreign] = [makeAuthority(folder, "ours"), makeAuthority(folder, "foreign")];
afterAll(() => rmSync(folder, { recursive: true }));

const serving = ["--tls-cert", ours.server.cert, "--tls-key", ours.server.key];
const showing = ({ client }) => ({ tlsClientCert: client.cert, tlsClientKey: client.key });

async function outcome(options) {
  const api = new GrpcTransport(resolveConnection(options));
  const reply = api.stream("NodeService", "ListNodes", {}).next();
  return reply.then(() => "served", String).finally(() => api.close());
}

async function httpStatus(url, options = {}) {
  const [response] = await once(get(url, { ca: readFileSync(ours.ca), agent: false, ...options }), "response");
  return response.resume().statusCode;
}

describe("a gateway", () => {
  const fleet = sharedFleet({ entry });

  test("with TLS serves those who trust its authority, on both ports", async () => {
    const { address, httpUrl } = await fleet.addGateway(serving);
    fleet.connect({ address, tlsCa: ours.ca });
    expect(await add.run(1, 2)).toBe(3);
    expect(await outcome({ address, tlsCa: ours.ca, tlsServerName: "fleet.test" })).toBe("served");
    expect(await outcome({ address, tlsCa: ours.ca, tlsServerName: "other.test" })).toMatch(/altnames|ALTNAME/);
    expect(await outcome({ address, tlsCa: foreign.ca })).toMatch(/certificate.*TASKFLEET_TLS_CA/);
    expect(await outcome({ address, tls: true })).toMatch(/certificate.*TASKFLEET_TLS_CA/);
    expect(await outcome({ address })).toContain("if the gateway uses TLS");
    expect(await outcome({ address: fleet.gateways[0]!.address, tls: true })).toContain("Check that it uses TLS");
    expect(await httpStatus(`${httpUrl}/readyz`)).toBe(200);
  });

  test("with mutual TLS serves only clients that its authority signed, and probes", async () => {
    const { address, httpUrl } = await fleet.addGateway([...serving, "--tls-client-ca", ours.ca]);
    expect(await outcome({ address, tlsCa: ours.ca, ...showing(ours) })).toBe("served");
    expect(await outcome({ address, tlsCa: ours.ca })).toContain("asks for a client's");
    expect(await outcome({ address, tlsCa: ours.ca, ...showing(foreign) })).toContain("asks for a client's");
    const env = { TASKFLEET_ADDRESS: address, TASKFLEET_TLS_CA: ours.ca, TASKFLEET_TLS_CLIENT_CERT: ours.client.cert };
    const run = await fleet.command(["run", "add", "1", "2", "--tls-client-key", ours.client.key], env);
    expect(run).toMatchObject({ code: 0, stdout: "3\n" });
    const identity = { cert: readFileSync(ours.client.cert), key: readFileSync(ours.client.key) };
    expect(await httpStatus(`${httpUrl}/readyz`)).toBe(200);
    expect(await httpStatus(`${httpUrl}/absent`)).toBe(403);
    expect(await httpStatus(`${httpUrl}/absent`, identity)).toBe(404);
  });

  test("does not start with half of its TLS settings", async () => {
    const gateway = fleet.spawn("gateway", ["--port", "0", "--tls-client-ca", ours.ca]);
    expect([await gateway.exited, gateway.stderr]).toEqual([1, expect.stringContaining("needs --tls-cert")]);
  });
});

test.each([
  [{ tlsClientCert: ours.client.cert }, /Give both/],
  [{ tlsClientCert: ours.client.cert, tlsClientKey: foreign.client.key }, /a certificate and its unencrypted key/],
  [{ tlsCa: join(folder, "absent") }, /Cannot read the TLS authority .*ENOENT/],
  [{ tlsCa: ours.client.key }, /has no CERTIFICATE/],
  [{ ...showing(ours), tlsClientKey: readFileSync(ours.client.key, "utf8") }, /^the client key takes the path[^-]*$/],
])("a mistake in the TLS files is named (%#)", (options, message) => {
  expect(() => resolveConnection(options)).toThrow(message);
});

test("Redis is reached with a password and mutual TLS, and the password is seen nowhere", async () => {
  const password = "s3cr3t p@ss/word";
  const [port] = await freePorts(1);
  const redis = await startRedis({
    dataDir: join(folder, "data"),
    extraArgs: [
      ...["--bind", "127.0.0.1", "--tls-port", String(port), "--tls-ca-cert-file", ours.ca],
      ...["--tls-cert-file", ours.server.cert, "--tls-key-file", ours.server.key, "--requirepass", password],
    ],
  });
  onTestFinished(() => redis.stop());
  const urlWith = (secret, ca = ours.ca) =>
    `rediss://:${secret}@127.0.0.1:${port}?ca=${ca}&cert=${ours.client.cert}&key=${ours.client.key}`;
  const url = urlWith(encodeURIComponent(password));
  const flags = ["--redis", url, "--log-level", "debug", "--blobs", join(folder, "blobs")];
  const env = { REDIS_PASSWORD: password, REDIS_URL: url, TASKFLEET_TOKEN: "s3cr3t-token", HARMLESS: "kept" };
  const fleet = await ownFleet({ entry, gatewayFlags: flags, workers: [flags], env });

  const seen = await surroundings.run();
  expect(seen.env.HARMLESS).toBe("kept");
  const refusals = await Promise.all(
    [urlWith("s3cr3t-wrong"), urlWith(password), urlWith("s3cr3t", foreign.ca)].map((wrong) =>
      taskfleet(["token", "list"], { env: { TASKFLEET_REDIS: wrong } }),
    ),
  );
  expect(refusals.map(({ stderr }) => stderr)).toEqual([
    expect.stringContaining("WRONGPASS"),
    expect.stringContaining("Percent-encode"),
    expect.stringContaining("certificate"),
  ]);
  const logs = [...refusals, ...fleet.gateways, ...fleet.workers].map(({ stdout, stderr }) => stdout + stderr);
  expect(JSON.stringify([seen, logs])).not.toContain("s3cr3t");
});

test("Sentinel and Cluster are reached with TLS and their passwords", async () => {
  const [port, busPort, sentinelPort] = (await freePorts(3)) as [number, number, number];
  const tlsOn = (port) => [
    ...["port 0", `tls-port ${port}`, `tls-ca-cert-file ${ours.ca}`, "tls-replication yes"],
    ...[`tls-cert-file ${ours.server.cert}`, `tls-key-file ${ours.server.key}`],
  ];
  // One node with all the slots is a cluster, and a sentinel can watch it as well.
  const settings = [...tlsOn(port), "cluster-enabled yes", "tls-cluster yes", `cluster-port ${busPort}`];
  const node = new RedisNode(
    port,
    { folder },
    settings.flatMap((line) => `--${line}`.split(" ")),
  );
  onTestFinished(() => node.kill());
  await node.start();
  await node.admin.call("CLUSTER", "ADDSLOTSRANGE", 0, 16_383);
  await node.admin.config("SET", "requirepass", "one");
  const more = [...tlsOn(sentinelPort), "sentinel auth-pass fleet one"];
  const sentinel = await spawnSentinel({ folder }, node.place, sentinelPort, node, more);
  onTestFinished(() => sentinel.kill());
  await sentinel.admin.call("ACL", "SETUSER", "default", "resetpass", ">two");

  const files = `ca=${ours.ca}&cert=${ours.client.cert}&key=${ours.client.key}`;
  const ping = async (url) => {
    const redis = await new Dialer(url).connect("default");
    return redis.ping().finally(() => redis.disconnect());
  };
  const watched = `rediss+sentinel://:one@${sentinel.address}/fleet?${files}`;
  expect(await ping(`${watched}&sentinel-password=two`)).toBe("PONG");
  await expect(ping(watched)).rejects.toThrow(/NOAUTH/);
  expect(await until("the cluster is up", () => ping(`rediss+cluster://:one@${node.address}?${files}`))).toBe("PONG");
  await expect(ping(`rediss+cluster://:two@${node.address}?${files}`)).rejects.toThrow(/WRONGPASS/);
});
