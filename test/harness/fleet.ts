import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import { ambient } from "../../sdk/ambient.js";
import type { Client } from "../../sdk/client/client.js";
import { connect } from "../../sdk/index.js";
import { GrpcTransport } from "../../sdk/transport/grpc-transport.js";
import { resolveConnection } from "../../sdk/transport/options.js";
import { createLog } from "../../services/host/log.js";
import { Dialer } from "../../services/store/connection.js";
import { openTokenTable, type TokenTable } from "../../services/store/tokens.js";
import { auditStore } from "./audit.js";
import { type Backend, type StartTopology, startBackend } from "./backend.js";
import { CLI, executorsIn, Program, ROOT, taskfleet } from "./processes.js";
import { FaultyProxy } from "./proxy.js";
import { until } from "./until.js";

export interface FleetOptions {
  /** The module to deploy, from the project's root. */
  entry?: string;
  /** Default 1. */
  gateways?: number;
  /** The flags of each worker. Default: one worker with two CPUs. */
  workers?: string[][];
  gatewayFlags?: string[];
  /** For gateways and workers. */
  env?: Record<string, string>;
  redisMemoryBytes?: number;
  /** Default: what TEST_REDIS says, else the embedded Redis. */
  topology?: StartTopology;
}

export type GatewayProgram = Program & { address: string; httpUrl: string };
export type WorkerProgram = Program & { nodeId: string };

/** Real Redis, gateways and workers, each a process, with the SDK of this process connected to them. */
export class Fleet {
  folder = "";
  redis!: Backend;
  /** For looking into the store. In a Cluster, into the default namespace's shard. */
  store!: Redis;
  /** The API without the SDK. */
  api!: GrpcTransport;
  /** The SDK's client, as of the last `connect`. */
  client!: Client;
  readonly gateways: GatewayProgram[] = [];
  readonly workers: WorkerProgram[] = [];
  private readonly proxies: FaultyProxy[] = [];
  private connection?: ReturnType<typeof connect>;

  constructor(private readonly options: FleetOptions = {}) {}

  get blobs(): string {
    return join(this.folder, "blobs");
  }

  get address(): string {
    return this.gateways.map((gateway) => gateway.address).join(",");
  }

  async start(): Promise<this> {
    const { entry, gateways = 1, workers = [["--cpus", "2"]] } = this.options;
    this.folder = mkdtempSync(join(tmpdir(), "taskfleet-test-"));
    mkdirSync(join(this.folder, "scratch"));
    await this.startRedis();
    this.store = await new Dialer(this.redis.url).connect("default");
    const started = Promise.all(Array.from({ length: gateways }, () => this.addGateway()));
    await Promise.all([
      started.then(() => entry && this.deploy(entry)),
      ...workers.map((flags) => this.addWorker(flags)),
    ]);
    if (gateways > 0) this.connect();
    return this;
  }

  /** Points the SDK, as a new client, at the gateways that there are now. */
  connect(options: Parameters<typeof connect>[0] = {}): void {
    this.connection = connect({ address: this.address, ...options });
    this.client = ambient.client!;
    this.api?.close();
    this.api = new GrpcTransport(resolveConnection({ address: this.address, ...options }));
  }

  async startRedis(): Promise<void> {
    const { redisMemoryBytes: maxMemoryBytes, topology } = this.options;
    this.redis = await startBackend({ folder: this.folder, maxMemoryBytes }, this.redis, topology);
  }

  /** A connection to the shard of a namespace, or of "_fleet", for the running test. */
  async storeOf(tag: string): Promise<Redis> {
    const redis = await new Dialer(this.redis.url).connect(tag);
    onTestFinished(() => redis.disconnect());
    return redis;
  }

  /** For the running test. */
  async tokens(): Promise<TokenTable> {
    const table = await openTokenTable(this.redis.url, { log: createLog("test", "silent") });
    onTestFinished(() => table.close());
    return table;
  }

  async killRedis(): Promise<void> {
    process.kill(this.redis.pid, "SIGKILL");
    await this.redis.exited;
  }

  /** A proxy to this fleet's Redis, or to one of its gateways. */
  async proxy(target?: string): Promise<FaultyProxy> {
    const { url, topology } = this.redis;
    const proxy = await (!target && url.startsWith("redis+cluster:")
      ? FaultyProxy.mirror(topology!.nodes.map(({ port }) => port))
      : FaultyProxy.start(target ?? (await topology?.primaryOf("default"))?.address ?? url));
    this.proxies.push(proxy);
    return proxy;
  }

  /** A server's process, with the flags that reach this fleet's stores. A later flag overrides them. */
  spawn(command: string, flags: string[], env: Record<string, string> = {}): Program {
    const stores = ["--redis", this.redis.url, "--blobs", this.blobs];
    return new Program([CLI, command, ...stores, ...flags], { env: { ...this.options.env, ...env } });
  }

  async addGateway(flags: string[] = [], env?: Record<string, string>): Promise<GatewayProgram> {
    const program = this.spawn("gateway", ["--port", "0", ...(this.options.gatewayFlags ?? []), ...flags], env);
    const [, address, httpUrl] = await program.line(/^ready: gateway on (\S+), HTTP on (\S+)/m);
    const gateway = Object.assign(program, { address: address!, httpUrl: httpUrl! });
    this.gateways.push(gateway);
    return gateway;
  }

  async addWorker(flags: string[] = ["--cpus", "2"], env?: Record<string, string>): Promise<WorkerProgram> {
    const program = this.spawn("worker", ["--cache-dir", join(this.folder, "cache"), ...flags], env);
    const [, nodeId] = await program.line(/^ready: node (\w+)/m);
    const worker = Object.assign(program, { nodeId: nodeId! });
    this.workers.push(worker);
    return worker;
  }

  /** Runs a client command against this fleet. */
  command(args: string[], env: Record<string, string> = {}) {
    return taskfleet(args, { env: { TASKFLEET_ADDRESS: this.address, ...env } });
  }

  async deploy(entry: string, env?: Record<string, string>): Promise<string> {
    const { code, stdout, stderr } = await this.command(["deploy", resolve(ROOT, entry)], env);
    if (code !== 0) throw new Error(stderr);
    return stdout.match(/^deployed (\w+)/m)![1]!;
  }

  /** A path that tasks and the test can use to signal to each other. */
  path(name: string): string {
    return join(this.folder, "scratch", name);
  }

  executors(worker?: Program): number[] {
    return executorsIn(this.folder).flatMap(({ pid, parent }) => (!worker || parent === worker.pid ? [pid] : []));
  }

  /** Checks the store's invariants, stops everything, and checks that nothing is left. */
  async stop(): Promise<void> {
    const servers = [...this.workers, ...this.gateways];
    try {
      // After a failure its submissions may never be answered, and the servers must be stopped all the same.
      await Promise.race([this.connection?.close().catch(() => {}), sleep(20_000, undefined, { ref: false })]);
      this.api?.close();
      const isLive = (program: Program) => program.isRunning;
      if (this.gateways.some(isLive)) await auditStore(this.redis.url, this.blobs, this.workers.some(isLive));
      const errors = servers.flatMap((server) =>
        server.stderr.split("\n").filter((line) => line.includes('"level":"error"')),
      );
      if (errors.length > 0) throw new Error(`A server logged an error:\n${errors.slice(0, 5).join("\n")}`);
    } finally {
      await Promise.all(servers.map((server) => server.stop("SIGKILL")));
      for (const proxy of this.proxies) proxy.close();
      this.store.disconnect();
      await this.redis.stop();
      await until("no executor outlives its supervisor", () => this.executors().length === 0);
      rmSync(this.folder, { recursive: true, force: true });
    }
  }
}

/** One fleet for all the tests of a file or a `describe`. */
export function sharedFleet(options?: FleetOptions): Fleet {
  const fleet = new Fleet(options);
  beforeAll(async () => {
    await fleet.start();
  });
  afterAll(() => fleet.stop());
  return fleet;
}

/** A fleet for the running test alone. */
export function ownFleet(options?: FleetOptions): Promise<Fleet> {
  const fleet = new Fleet(options);
  onTestFinished(() => fleet.stop());
  return fleet.start();
}
