import type { ChildProcess } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type Connection, connect } from "taskfleet";
import { type EmbeddedRedis, startRedis } from "../services/host/embedded-redis/start.js";
import { freePorts } from "../services/host/free-ports.js";
import { isolatedEnv, runCommand, startServer, stopServer } from "../testing/programs.js";

export interface BenchFleetOptions {
  /** The module to deploy. */
  entry: URL;
  /** The flags of each worker. Default: one with two CPUs. */
  workers?: string[][];
  gatewayFlags?: string[];
  /** Default: a folder. */
  blobs?: string;
  /** For the servers. */
  env?: Record<string, string>;
}

/** Redis, a gateway and workers, each a process that can be killed and started again. */
export class BenchFleet {
  readonly folder = mkdtempSync(join(tmpdir(), "tf-bench-"));
  address = "";
  private gateway: ChildProcess | undefined;
  private workers: ChildProcess[] = [];
  private redis: EmbeddedRedis | undefined;
  private connection: Connection | undefined;

  constructor(private readonly options: BenchFleetOptions) {}

  get redisUrl(): string {
    return String(this.redis?.url);
  }

  async start(): Promise<void> {
    this.address = `127.0.0.1:${(await freePorts(1))[0]}`;
    this.redis = await startRedis({ dataDir: this.folder });
    await Promise.all([this.startGateway(), this.startWorkers()]);
    await this.command("deploy", fileURLToPath(this.options.entry));
    this.connection = connect({ address: this.address });
  }

  /** Runs a client command, and returns what it printed. */
  command(...args: string[]): Promise<string> {
    return runCommand(args, isolatedEnv({ TASKFLEET_ADDRESS: this.address }));
  }

  async addWorker(flags: string[]): Promise<void> {
    const worker = await this.serve("worker", ["--cache-dir", join(this.folder, "cache"), ...flags]);
    this.workers.push(worker);
  }

  /** With SIGKILL. */
  async killAndRestart(part: "gateway" | "worker" | "redis"): Promise<void> {
    if (part === "gateway") return stopServer(this.gateway, "SIGKILL").then(() => this.startGateway());
    if (part === "worker")
      return Promise.all(this.workers.map((one) => stopServer(one, "SIGKILL"))).then(() => this.startWorkers());
    process.kill(Number(this.redis?.pid), "SIGKILL");
    await this.redis?.exited;
    this.redis = await startRedis({ dataDir: this.folder });
  }

  /** The IDs of the processes of each kind. Linux only, as is `memoryOf`. */
  pids(): Record<"gateway" | "supervisor" | "executor" | "redis", number[]> {
    const supervisor = this.workers.map((worker) => Number(worker.pid));
    const children = supervisor.flatMap((pid) => readProc(pid, `task/${pid}/children`).match(/\d+/g) ?? []).map(Number);
    const executor = children.filter((pid) => readProc(pid, "cmdline").includes("executor"));
    return { gateway: [Number(this.gateway?.pid)], supervisor, executor, redis: [Number(this.redis?.pid)] };
  }

  /** The most memory that any live executor has had, in bytes. */
  executorPeak(): number {
    return memoryOf(this.pids().executor, "VmHWM");
  }

  async stop(signal: NodeJS.Signals = "SIGKILL"): Promise<void> {
    await this.connection?.close();
    await Promise.all([this.gateway, ...this.workers].map((server) => stopServer(server, signal)));
    await this.redis?.stop();
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }

  private async startGateway(): Promise<void> {
    const port = this.address.split(":")[1] as string;
    this.gateway = await this.serve("gateway", [
      "--port",
      port,
      "--http-port",
      "0",
      ...(this.options.gatewayFlags ?? []),
    ]);
  }

  private async startWorkers(): Promise<void> {
    const { workers = [["--cpus", "2"]] } = this.options;
    this.workers = [];
    await Promise.all(workers.map((flags) => this.addWorker(flags)));
  }

  private async serve(name: string, flags: string[]): Promise<ChildProcess> {
    const stores = ["--redis", this.redisUrl, "--blobs", this.options.blobs ?? join(this.folder, "blobs")];
    const env = isolatedEnv({ TASKFLEET_LOG_LEVEL: "error", ...this.options.env });
    return (await startServer([name, ...stores, ...flags], env)).server;
  }
}

/** The largest among these processes, in bytes: now (VmRSS) or at its peak (VmHWM). */
export function memoryOf(pids: readonly number[], field: "VmRSS" | "VmHWM"): number {
  const sizes = pids.map((pid) => new RegExp(`${field}:\\s*(\\d+)`).exec(readProc(pid, "status"))?.[1] ?? 0);
  return 1024 * Math.max(0, ...sizes.map(Number));
}

/** The CPU time that these processes have used, in the kernel and out of it. Linux counts it in hundredths of a second. */
export function cpuMsOf(pids: readonly number[]): number {
  const ticks = pids.flatMap((pid) => readProc(pid, "stat").split(") ")[1]?.split(" ").slice(11, 13) ?? []);
  return 10 * ticks.reduce((sum, count) => sum + Number(count), 0);
}

/** Empty for a process that has just ended. */
function readProc(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}
