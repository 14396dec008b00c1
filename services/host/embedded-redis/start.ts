import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { FleetError, messageOf } from "../../../core/errors.js";
import { guard } from "../guard.js";
import { machineMemory } from "../machine-memory.js";
import { ask } from "./ask.js";
import { claimFolder } from "./claim.js";
import { prepareFolder } from "./folder.js";
import { findRedis, type RedisProgram } from "./locate.js";

export interface RedisOptions {
  /** Redis keeps its data, its log and its socket in the folder `redis` inside it. */
  dataDir: string;
  /** Default: a quarter of the machine's or the container's memory. */
  maxMemoryBytes?: number;
  /** Default: what `findRedis` gives. */
  program?: RedisProgram;
  /** Default: `deploy/redis.conf`. A Redis that Sentinel watches needs a copy, since it rewrites the file. */
  settingsFile?: string;
  /** Settings that override ours, such as `["--appendfsync", "everysec"]`. */
  extraArgs?: string[];
  say?: (line: string) => void;
}

export interface EmbeddedRedis {
  /** `unix:///path`, with nothing escaped; the same after a restart on the same folder. */
  url: string;
  pid: number;
  /** Resolves when Redis has ended, for any reason, and its folder is free. */
  exited: Promise<void>;
  /** Safe to repeat. */
  stop(): Promise<void>;
}

const SETTINGS = fileURLToPath(new URL("../../../deploy/redis.conf", import.meta.url));
const SOCKET = "redis.sock";
const LOG = "redis.log";
const SHUTDOWN_MS = 10_000;

/**
 * Starts a Redis that only this user can reach, and resolves when it has loaded its data and answers. It ends when this
 * process does, however that happens. A folder that is in use is refused.
 */
export async function startRedis(options: RedisOptions): Promise<EmbeddedRedis> {
  const program = options.program ?? (await findRedis(options.say ?? (() => {})));
  const dataDir = resolve(options.dataDir);
  let release: (() => Promise<void>) | undefined;
  try {
    const folder = await prepareFolder(dataDir);
    release = await claimFolder(folder);
    if (!release || !(await endOrphan(folder))) {
      throw new FleetError(
        "BAD_CONFIGURATION",
        `The data folder ${dataDir} is in use by another taskfleet. Stop that one, or choose another with --data.`,
      );
    }
    return await launch(program, folder, options, release);
  } catch (error) {
    await release?.();
    if (error instanceof FleetError) throw error;
    throw new FleetError("BAD_CONFIGURATION", `Cannot start Redis in ${dataDir}: ${messageOf(error)}`, {
      cause: error,
    });
  }
}

/** The Redis of an owner that was just killed may still be here. It closes its socket only after its last write. */
async function endOrphan(folder: string): Promise<boolean> {
  const deadline = Date.now() + SHUTDOWN_MS;
  while ((await ask(join(folder, SOCKET), "SHUTDOWN")) !== undefined) {
    if (Date.now() > deadline) return false;
    await sleep(10);
  }
  return true;
}

async function launch(
  program: RedisProgram,
  folder: string,
  options: RedisOptions,
  release: () => Promise<void>,
): Promise<EmbeddedRedis> {
  const child = spawnRedis(program, folder, options);
  const { pid } = child;
  // Without a process ID, the cause is about to arrive as an event.
  if (pid === undefined) throw (await once(child, "error"))[0];
  const terminate = guard(pid, "SIGTERM");
  const exited = once(child, "exit").then(() => {
    terminate();
    return release();
  });

  const socket = join(folder, SOCKET);
  for (let waitMs = 1; !isServing(await ask(socket, "PING")); waitMs = Math.min(waitMs + 1, 50)) {
    if (child.exitCode !== null || child.signalCode !== null) {
      await exited;
      const lastLines = (await readFile(join(folder, LOG), "utf8")).trim().split("\n").slice(-5);
      throw new Error([`it ended with ${child.signalCode ?? `code ${child.exitCode}`}.`, ...lastLines].join("\n"));
    }
    await sleep(waitMs);
  }

  const stop = async () => {
    terminate();
    // Redis puts off SIGTERM while a script runs. All that it has acknowledged is already on disk.
    const timer = setTimeout(() => child.kill("SIGKILL"), SHUTDOWN_MS);
    await exited.finally(() => clearTimeout(timer));
  };
  return { url: `unix://${socket}`, pid, exited, stop };
}

function spawnRedis(program: RedisProgram, folder: string, options: RedisOptions): ChildProcess {
  const memoryBytes = machineMemory();
  const args = [
    options.settingsFile ?? SETTINGS,
    ...["--port", "0", "--unixsocket", join(folder, SOCKET), "--unixsocketperm", "600"],
    ...["--maxmemory", String(options.maxMemoryBytes ?? Math.floor(memoryBytes / 4))],
    ...(options.extraArgs ?? []),
  ];
  const log = openSync(join(folder, LOG), "w", 0o600);
  try {
    // In a group of its own, Ctrl-C does not reach it, so it is still there while our programs drain.
    const env = { ...process.env, ...program.env };
    return spawn(program.command, args, { cwd: folder, env, detached: true, stdio: ["ignore", log, log] });
  } finally {
    closeSync(log);
  }
}

function isServing(reply: string | undefined): boolean {
  return reply !== undefined && reply !== "" && !reply.startsWith("-LOADING");
}
