import { mkdir, mkdtemp, readdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import envPaths from "env-paths";
import { FleetError, messageOf } from "../../../core/errors.js";
import { onPath } from "../on-path.js";
import { PACKAGE_MANAGERS, type PackageManager } from "./package-managers.js";
import { faultOf, type RedisProgram } from "./program.js";

export type { RedisProgram };

/** Names the finished installation. Each goes into a folder of its own, and counts only once this file names it. */
const RECORD = "program.json";
const ABANDONED_AFTER_MS = 24 * 60 * 60 * 1000;

/**
 * Finds Redis or Valkey 7.0 or later: on PATH, else in the user's cache, else by installing it there without root.
 * Safe to interrupt, and to run in several processes at once.
 */
export async function findRedis(say: (line: string) => void): Promise<RedisProgram> {
  const faults: string[] = [];
  for (const command of ["redis-server", "valkey-server"].flatMap(onPath)) {
    const fault = await faultOf({ command });
    if (fault === undefined) return { command };
    faults.push(`${command} ${fault}.`);
  }

  const cache = join(envPaths("taskfleet", { suffix: "" }).cache, "redis");
  const cached = await readCache(cache);
  if (cached) return cached;

  for (const fault of faults) say(fault);
  for (const manager of PACKAGE_MANAGERS.filter(({ command }) => onPath(command).length > 0)) {
    say(`No usable Redis is on PATH. Getting one with ${manager.command}, once and without root, for ${cache}`);
    try {
      return await install(manager, cache);
    } catch (error) {
      const fault = `${manager.command} could not provide one: ${messageOf(error)}`;
      faults.push(fault);
      say(fault);
    }
  }
  const command = process.platform === "darwin" ? "brew install redis" : "sudo apt-get install redis-server";
  const advice =
    `Redis or Valkey 7.0 or later is needed. Run \`${command}\` or ` +
    "`conda install -c conda-forge redis-server`, or name a running server with --redis URL.";
  throw new FleetError("BAD_CONFIGURATION", [advice, ...faults].join("\n"));
}

/** A record that is missing or damaged, or names a program that no longer runs, is an empty cache. */
async function readCache(cache: string): Promise<RedisProgram | undefined> {
  try {
    const program = JSON.parse(await readFile(join(cache, RECORD), "utf8")) as RedisProgram;
    return (await faultOf(program)) === undefined ? program : undefined;
  } catch {
    return undefined;
  }
}

async function install(manager: PackageManager, cache: string): Promise<RedisProgram> {
  await mkdir(cache, { recursive: true, mode: 0o700 });
  await removeAbandoned(cache);
  const folder = await mkdtemp(join(cache, `${manager.command}-`));
  let recorded = false;
  try {
    const program = await manager.install(folder);
    const fault = await faultOf(program);
    if (fault !== undefined) throw new Error(`its Redis ${fault}.`);
    const fromAnotherProcess = await readCache(cache);
    if (fromAnotherProcess) return fromAnotherProcess;
    await writeFile(join(folder, RECORD), JSON.stringify(program));
    await rename(join(folder, RECORD), join(cache, RECORD));
    recorded = true;
    return program;
  } finally {
    if (!recorded) await rm(folder, { recursive: true, force: true });
  }
}

/** Runs only when the cache holds nothing usable, so whatever is old was interrupted or has broken. */
async function removeAbandoned(cache: string): Promise<void> {
  for (const name of await readdir(cache)) {
    const path = join(cache, name);
    const entry = await stat(path).catch(() => undefined);
    if (entry && Date.now() - entry.mtimeMs > ABANDONED_AFTER_MS) await rm(path, { recursive: true, force: true });
  }
}
