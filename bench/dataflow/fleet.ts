import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { type Connection, connect } from "taskfleet";
import { type EmbeddedRedis, startRedis } from "../../services/host/embedded-redis/start.js";
import { freePorts } from "../../services/host/free-ports.js";
import { guard } from "../../services/host/guard.js";

const pathOf = (file: string) => fileURLToPath(new URL(file, import.meta.url));

/** Redis, a gateway and a worker of two CPUs, each a process that can be killed and started again. */
export class BenchFleet {
  readonly folder = mkdtempSync(join(tmpdir(), "tf-bench-"));
  private readonly servers = new Map<"gateway" | "worker", ChildProcess>();
  private redis: EmbeddedRedis | undefined;
  private connection: Connection | undefined;
  private port = 0;

  async start(): Promise<void> {
    [this.port = 0] = await freePorts(1);
    this.redis = await startRedis({ dataDir: this.folder });
    await Promise.all([this.startServer("gateway"), this.startServer("worker")]);
    const address = `127.0.0.1:${this.port}`;
    await once(run("deploy", pathOf("./graphs.js"), "--address", address), "exit");
    this.connection = connect({ address });
  }

  /** With SIGKILL. */
  async killAndRestart(part: "gateway" | "worker" | "redis"): Promise<void> {
    if (part !== "redis") return kill(this.servers.get(part)).then(() => this.startServer(part));
    process.kill(Number(this.redis?.pid), "SIGKILL");
    await this.redis?.exited;
    this.redis = await startRedis({ dataDir: this.folder });
  }

  /** The most memory that any live executor has had, in bytes. Linux only. */
  executorPeak(): number {
    const pid = this.servers.get("worker")?.pid;
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").match(/\d+/g) ?? [];
    return Math.max(0, ...children.map(peakOf));
  }

  async stop(): Promise<void> {
    await this.connection?.close();
    await Promise.all([...this.servers.values()].map(kill));
    await this.redis?.stop();
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }

  private async startServer(name: "gateway" | "worker"): Promise<void> {
    const own =
      name === "gateway"
        ? ["--port", String(this.port), "--http-port", "0"]
        : ["--cpus", "2", "--cache-dir", join(this.folder, "cache")];
    const server = run(name, "--redis", String(this.redis?.url), "--blobs", join(this.folder, "blobs"), ...own);
    server.on("exit", guard(Number(server.pid), "SIGKILL"));
    this.servers.set(name, server);
    for await (const line of createInterface(server.stdout)) if (line.startsWith("ready")) return;
    throw new Error(`The ${name} did not start.`);
  }
}

function run(...args: string[]) {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("TASKFLEET_")));
  const stdio = ["ignore", "pipe", "inherit"] as const;
  return spawn(process.execPath, [pathOf("../../cli/main.js"), ...args], {
    env: { ...env, TASKFLEET_LOG_LEVEL: "error" },
    stdio: [...stdio],
    detached: true,
  });
}

async function kill(server: ChildProcess | undefined): Promise<void> {
  if (server?.kill("SIGKILL")) await once(server, "exit");
}

function peakOf(pid: string): number {
  try {
    return 1024 * Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0);
  } catch {
    // It has just ended.
    return 0;
  }
}
