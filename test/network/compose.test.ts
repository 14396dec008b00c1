// Starts the commands of deploy/compose.yaml without Docker: each service on a host of its own, with its own /tmp.
import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { connect, get, put } from "taskfleet";
import { expect, onTestFinished, test } from "vitest";
import { findRedis } from "../../services/host/embedded-redis/locate.js";
import { invert, whereAmI } from "../fixtures/tasks.js";
import { Image } from "../harness/image.js";
import { output, renderCompose } from "../harness/manifests.js";
import { type Host, makeNetwork } from "../harness/network.js";
import { Program, ROOT, taskfleet } from "../harness/processes.js";
import { condaProgram } from "../harness/programs.js";
import { seaweedfs } from "../harness/s3.js";
import { until } from "../harness/until.js";

test.runIf(process.env.TEST_NETWORK)("the compose file's services work together", { timeout: 600_000 }, async () => {
  const folder = mkdtempSync("/var/tmp/tf-compose-");
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  cpSync(`${ROOT}deploy`, folder, { recursive: true });
  output("./make-secrets.sh", [join(folder, "secrets")]);
  const { services } = renderCompose(join(folder, "secrets"));
  const { ADMIN_TOKEN, METRICS_TOKEN } = services.tokens.environment;
  const image = await Image.build(folder);

  const addHost = makeNetwork("/tmp");
  const hosts: Record<string, Host> = {};
  for (const name of [...Object.keys(services), "worker-2"]) hosts[name] = await addHost();
  const names = Object.entries(hosts).map(([name, { ip }]) => `${ip} ${name}\n`);
  writeFileSync(join(folder, "hosts"), `127.0.0.1 localhost\n${names.join("")}`);
  const shell = ({ wrapper: [nsenter, ...flags] }: Host, script: string, input?: string) =>
    output(nsenter!, [...flags, "sh", "-ec", script], input);
  for (const host of Object.values(hosts))
    shell(host, `mount --bind ${folder}/hosts /etc/hosts; mount --bind -o ro ${image.root} ${image.root}`);

  const redis = await findRedis(() => {});
  const outside = { ...redis.env, PATH: `${dirname(redis.command)}:${process.env.PATH}` };
  const startOther = (name: string, [executable, ...args]: string[]) => {
    const env = { ...outside, ...services[name].environment };
    const program = new Program(args, { executable, env, wrapper: [...hosts[name]!.wrapper, "env", "--chdir=/tmp"] });
    onTestFinished(() => program.stop("SIGKILL").then(() => {}));
    return program;
  };
  const startOurs = (name: string, host = hosts[name]!) =>
    image.start(services[name].command, { ...services[name].environment, HOME: "/tmp", TMPDIR: "/tmp" }, host.wrapper);
  const healthy = (name: string) => {
    const [kind, ...words] = services[name].healthcheck.test;
    const check = async () => (await startOther(name, kind === "CMD" ? words : ["sh", "-c", ...words]).exited) === 0;
    return until(`${name} is healthy`, check, 90_000);
  };

  const [{ source, target }] = services.redis.volumes;
  startOther(
    "redis",
    services.redis.command.map((word) => word.replace(target, join(folder, basename(source)))),
  );
  startOther("s3", [seaweedfs, ...services.s3.command.map((word) => word.replace("=/data", "=/tmp"))]);
  shell(
    hosts.prometheus!,
    "mount -t tmpfs tmpfs /run; mkdir /run/secrets; cat >/run/secrets/metrics-token",
    METRICS_TOKEN,
  );
  const prometheus = condaProgram("prometheus", "prometheus")!;
  startOther("prometheus", [prometheus, `--config.file=${folder}/prometheus.yaml`, "--storage.tsdb.path=/tmp"]);
  await Promise.all([healthy("redis"), healthy("s3")]);
  expect(await startOurs("tokens").exited).toBe(0);
  const servers = [startOurs("gateway"), startOurs("worker"), startOurs("worker", hosts["worker-2"])];
  for (const server of servers) await server.line(/^ready/m);
  await Promise.all([healthy("gateway"), healthy("worker")]);

  const address = `${hosts.gateway!.ip}:7070`;
  const env = { TASKFLEET_ADDRESS: address, TASKFLEET_TOKEN: ADMIN_TOKEN };
  expect(await taskfleet(["deploy", `${ROOT}test/fixtures/tasks.ts`], { env })).toMatchObject({ code: 0 });
  const connection = connect({ address, token: ADMIN_TOKEN });
  onTestFinished(() => connection.close());
  const places = await get(Array.from({ length: 8 }, () => whereAmI.remote(500)));
  expect(new Set(places.map(({ node }) => node)).size).toBe(2);
  expect((await invert.run(await put(Buffer.alloc(20_000_000, 9)))).subarray(0, 2)).toEqual(Buffer.of(246, 9));

  const ask = async (query) => (await fetch(`http://${hosts.prometheus!.ip}:9090/api/v1/query?query=${query}`)).json();
  await expect
    .poll(() => ask("max(taskfleet_nodes)"), { timeout: 60_000 })
    .toMatchObject({ data: { result: [{ value: [expect.anything(), "2"] }] } });
  expect((await fetch(`http://${hosts.s3!.ip}:8333/taskfleet`)).status).toBe(403);
  expect(await Promise.all(servers.map((server) => server.stop()))).toEqual([0, 0, 0]);
});
