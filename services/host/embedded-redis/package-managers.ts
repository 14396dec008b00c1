import { execFile } from "node:child_process";
import { mkdir, readdir, rm, symlink, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { promisify } from "node:util";
import { messageOf } from "../../../core/errors.js";
import type { RedisProgram } from "./program.js";

export interface PackageManager {
  command: string;
  /** Gets Redis without root, using the empty `folder`, which is never moved afterwards. */
  install(folder: string): Promise<RedisProgram>;
}

/** In order of preference: the quickest first, and last the one that installs outside our cache. */
export const PACKAGE_MANAGERS: readonly PackageManager[] = [
  { command: "apt-get", install: installWithApt },
  ...["micromamba", "mamba", "conda"].map((command) => ({
    command,
    install: (folder: string) => installWithConda(command, folder),
  })),
  { command: "brew", install: installWithHomebrew },
];

async function installWithApt(folder: string): Promise<RedisProgram> {
  const state = join(folder, "apt");
  const archives = join(state, "archives");
  await mkdir(join(state, "lists", "partial"), { recursive: true });
  await mkdir(join(archives, "partial"), { recursive: true });
  // The machine's hooks maintain the system's own lists and caches, which this must leave alone.
  const noHooks = join(state, "apt.conf");
  await writeFile(noHooks, "#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n");
  const settings = [`Dir::State::Lists=${state}/lists`, `Dir::Cache=${state}`, "Debug::NoLocking=true"];
  const apt = (...args: string[]) =>
    run("apt-get", "-q", "-c", noHooks, ...settings.flatMap((setting) => ["-o", setting]), ...args);

  // One broken third-party source fails the update, yet the lists that hold Redis have arrived.
  const updateFailure = await apt("update").then(() => "", messageOf);
  // apt works out which libraries this machine lacks.
  await apt("install", "--yes", "--download-only", "--reinstall", "--no-install-recommends", "redis-tools").catch(
    (error: unknown) => Promise.reject(new Error(`${updateFailure} ${messageOf(error)}`.trim())),
  );
  for (const name of await readdir(archives)) {
    if (name.endsWith(".deb")) await run("dpkg", "-x", join(archives, name), folder);
  }
  await rm(state, { recursive: true });

  // Debian ships one binary, which acts by the name that it is called with.
  const command = join(folder, "usr", "bin", "redis-server");
  await symlink("redis-check-rdb", command);
  const libraries = (await readdir(folder, { recursive: true })).filter((path) => /\.so(\.|$)/.test(basename(path)));
  const libraryFolders = new Set(libraries.map((path) => join(folder, dirname(path))));
  return libraryFolders.size === 0 ? { command } : { command, env: { LD_LIBRARY_PATH: [...libraryFolders].join(":") } };
}

async function installWithConda(conda: string, folder: string): Promise<RedisProgram> {
  const prefix = join(folder, "env");
  await run(conda, "create", "--yes", "--prefix", prefix, "--override-channels", "-c", "conda-forge", "redis-server");
  return { command: join(prefix, "bin", "redis-server") };
}

/** Homebrew installs only under its own prefix. Left unlinked, Redis does not appear on the user's PATH. */
async function installWithHomebrew(): Promise<RedisProgram> {
  await run("brew", "install", "--skip-link", "redis");
  return { command: join((await run("brew", "--prefix", "redis")).trim(), "bin", "redis-server") };
}

async function run(command: string, ...args: string[]): Promise<string> {
  try {
    const running = promisify(execFile)(command, args, { timeout: 600_000, maxBuffer: 64 * 2 ** 20 });
    running.child.stdin?.end();
    return (await running).stdout;
  } catch (error) {
    const lastLines = (error as { stderr?: string }).stderr?.trim().split("\n").slice(-2).join(" ");
    throw new Error(lastLines || messageOf(error), { cause: error });
  }
}
