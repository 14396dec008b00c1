// Real Sentinel and Cluster deployments, made of the same servers as the embedded Redis.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Redis } from "ioredis";
import { findRedis, type RedisProgram } from "../../services/host/embedded-redis/locate.js";
import { type EmbeddedRedis, startRedis } from "../../services/host/embedded-redis/start.js";
import { freePorts } from "../../services/host/free-ports.js";
import { guard } from "../../services/host/guard.js";
import { ROOT } from "./processes.js";
import { until } from "./until.js";

/** Where a server runs. */
export interface Place {
  ip: string;
  /** A command that runs its arguments there. */
  wrapper: string[];
}

export interface TopologyOptions {
  folder: string;
  program?: RedisProgram;
  maxMemoryBytes?: number;
  /** How long a primary is silent before it is replaced. Default: longer than any test. */
  failoverMs?: number;
}

const HERE: Place = { ip: "127.0.0.1", wrapper: [] };
const NEVER_MS = 600_000;

/** One server of a topology. It keeps its port and its data when it is started again. */
export class RedisNode {
  process!: EmbeddedRedis;
  /** Over its Unix socket, which no partition cuts. */
  admin!: Redis;
  isRunning = false;

  constructor(
    readonly port: number,
    private readonly options: TopologyOptions,
    private readonly args: string[],
    readonly place = HERE,
  ) {}

  get address(): string {
    return `${this.place.ip}:${this.port}`;
  }

  async start(...args: string[]): Promise<void> {
    if (this.isRunning) return;
    const dataDir = join(this.options.folder, String(this.port));
    const program = await programAt(this.place, this.options, dataDir);
    const listening = ["--bind", this.place.ip, "--port", String(this.port), "--protected-mode", "no"];
    const extraArgs = [...listening, "--repl-diskless-sync-delay", "0", ...this.args, ...args];
    const settingsFile = join(dataDir, "redis.conf");
    copyFileSync(`${ROOT}deploy/redis.conf`, settingsFile);
    this.process = await startRedis({
      dataDir,
      settingsFile,
      program,
      maxMemoryBytes: this.options.maxMemoryBytes,
      extraArgs,
    });
    this.isRunning = true;
    const admin = new Redis({ path: this.process.url.slice("unix://".length) }).on("error", () => {});
    this.admin = admin;
    void this.process.exited.then(() => {
      this.isRunning = false;
      admin.disconnect();
    });
  }

  async kill(): Promise<void> {
    if (this.isRunning) process.kill(this.process.pid, "SIGKILL");
    await this.process?.exited;
  }

  async isPrimary(): Promise<boolean> {
    return this.isRunning && (await this.admin.role())[0] === "master";
  }

  /** Waits until this many replicas acknowledge its writes. */
  async hasReplicas(count: number): Promise<void> {
    const online = async () => (await this.admin.info("replication")).match(/state=online/g)?.length ?? 0;
    await until(`${this.address} has ${count} replicas`, async () => (await online()) >= count, 60_000);
  }
}

export interface Topology {
  url: string;
  nodes: RedisNode[];
  /** The node that is now the primary for this hash tag. */
  primaryOf(tag: string): Promise<RedisNode>;
  /** Starts the nodes that have ended again, and waits until all is well. */
  mend(): Promise<void>;
  stop(): Promise<void>;
}

/** A primary and its replicas, each with a sentinel beside it. */
export async function startSentinel(options: TopologyOptions, places = [HERE, HERE, HERE]): Promise<Topology> {
  const ports = await freePorts(places.length * 2);
  const nodes = places.map((place, at) => new RedisNode(ports[at]!, options, [], place));
  const follow = (primary: RedisNode) => ["--replicaof", primary.place.ip, String(primary.port)];
  await nodes[0]!.start();
  await Promise.all(nodes.slice(1).map((node) => node.start(...follow(nodes[0]!))));
  await nodes[0]!.hasReplicas(nodes.length - 1);
  const sentinels = await Promise.all(
    places.map((place, at) => spawnSentinel(options, place, ports[places.length + at]!, nodes[0]!)),
  );
  const viewOf = async ({ admin }) => (await admin.call("SENTINEL", "MASTER", "fleet")).join(" ");
  const expected = `num-slaves ${nodes.length - 1} num-other-sentinels ${nodes.length - 1}`;
  if (options.failoverMs) {
    for (const sentinel of sentinels)
      await until("the sentinels have met", async () => (await viewOf(sentinel)).includes(expected));
  }
  const primaryOf = async () => {
    // One sentinel may be cut off, and have an old view.
    const views = await Promise.all(sentinels.map(viewOf));
    return nodes.find((node) => views.filter((view) => view.includes(` port ${node.port} `)).length >= 2)!;
  };
  await until("the sentinels answer", primaryOf);
  return {
    url: `redis+sentinel://${sentinels.map(({ address }) => address).join(",")}/fleet`,
    nodes,
    primaryOf,
    async mend() {
      const primary = await primaryOf();
      await Promise.all(nodes.map((node) => node.start(...(node === primary ? [] : follow(primary)))));
      await primary.hasReplicas(nodes.length - 1);
    },
    async stop() {
      await Promise.all([...sentinels, ...nodes].map((server) => server.kill()));
    },
  };
}

/** Three shards with equal shares of the slots. Node `n + 3` is the replica of node `n`. */
export async function startCluster(options: TopologyOptions, replicas: 0 | 1 = 1): Promise<Topology> {
  const count = 3 * (1 + replicas);
  const ports = await freePorts(count * 2);
  const args = (at: number) => [
    ...["--cluster-enabled", "yes", "--cluster-port", String(ports[count + at])],
    ...["--cluster-node-timeout", String(options.failoverMs ?? NEVER_MS), "--cluster-replica-validity-factor", "0"],
    // Clients then keep the address by which they came, which lets a proxy on another one stand in for all nodes.
    ...["--cluster-preferred-endpoint-type", "unknown-endpoint"],
  ];
  const nodes = ports.slice(0, count).map((port, at) => new RedisNode(port, options, args(at)));
  await Promise.all(nodes.map((node) => node.start()));
  for (const [at, { admin }] of nodes.entries()) {
    await admin.call("CLUSTER", "SET-CONFIG-EPOCH", at + 1);
    if (at < 3) await admin.call("CLUSTER", "ADDSLOTSRANGE", at * 5462, Math.min(at * 5462 + 5461, 16_383));
    for (let other = 0; other < at; other++)
      await admin.call("CLUSTER", "MEET", HERE.ip, ports[other]!, ports[count + other]!);
  }
  for (const [at, { admin }] of nodes.slice(3).entries()) {
    const id = await nodes[at]!.admin.cluster("MYID");
    await until("a replica knows its primary", () => admin.cluster("REPLICATE", id));
  }
  const mend = async () => {
    await Promise.all(nodes.map((node) => node.start()));
    for (const { admin } of nodes) {
      await until("the cluster is up", async () => (await admin.cluster("INFO")).includes("cluster_state:ok"));
    }
    const online = async ({ admin }) => (await admin.info("replication")).includes("state=online");
    await until(
      "every shard has its replica",
      async () => (await Promise.all(nodes.map(online))).filter(Boolean).length === 3 * replicas,
      60_000,
    );
  };
  await mend();
  return {
    url: `redis+cluster://${nodes.map(({ address }) => address).join(",")}`,
    nodes,
    async primaryOf(tag) {
      const { admin } = nodes.find((node) => node.isRunning)!;
      const slot = await admin.cluster("KEYSLOT", tag);
      const range = (await admin.cluster("SLOTS")).find(([first, last]) => first <= slot && slot <= last)!;
      return nodes.find((node) => node.port === range[2]![1])!;
    },
    mend,
    async stop() {
      await Promise.all(nodes.map((node) => node.kill()));
    },
  };
}

async function programAt({ wrapper }: Place, options: TopologyOptions, folder: string): Promise<RedisProgram> {
  const program = options.program ?? (await findRedis(() => {}));
  mkdirSync(folder, { recursive: true });
  if (wrapper.length === 0) return program;
  const command = join(folder, "enter");
  const words = [...wrapper, program.command].map((word) => `'${word}'`).join(" ");
  writeFileSync(command, `#!/bin/sh\nexec ${words} "$@"\n`, { mode: 0o700 });
  return { ...program, command };
}

/** `more` has lines that override or add to its settings. */
export async function spawnSentinel(
  options: TopologyOptions,
  place: Place,
  port: number,
  primary: RedisNode,
  more: string[] = [],
) {
  const folder = join(options.folder, String(port));
  const program = await programAt(place, options, folder);
  const { failoverMs = NEVER_MS } = options;
  const [file, path] = [join(folder, "sentinel.conf"), join(folder, "sentinel.sock")];
  const settings = [
    ...[`bind ${place.ip}`, `port ${port}`, `unixsocket ${path}`, `dir ${folder}`, "protected-mode no"],
    `sentinel monitor fleet ${primary.place.ip} ${primary.port} 2`,
    `sentinel down-after-milliseconds fleet ${failoverMs}`,
    `sentinel failover-timeout fleet ${failoverMs * 3}`,
    ...more,
  ];
  writeFileSync(file, `${settings.join("\n")}\n`);
  const env = { ...process.env, ...program.env };
  const child = spawn(program.command, [file, "--sentinel"], { env, detached: true, stdio: "ignore" });
  const [exited, end] = [once(child, "exit"), guard(child.pid!, "SIGKILL")];
  const admin = new Redis({ path, maxRetriesPerRequest: null, retryStrategy: () => 20 }).on("error", () => {});
  await admin.ping();
  const kill = async () => {
    admin.disconnect();
    end();
    await exited;
  };
  return { address: `${place.ip}:${port}`, admin, kill };
}
