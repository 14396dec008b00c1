// Installs this checkout's package in a user's project.
import { execFile } from "node:child_process";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { isolatedEnv } from "../../testing/programs.js";
import { ROOT } from "./processes.js";
import { FULL_SIZE } from "./size.js";

export type Origin = "tarball" | "git URL";

/** Runs any program to its end, and returns what it printed. */
export async function run(cwd: string, [command, ...args]: string[], env = {}): Promise<string> {
  const { stdout } = await promisify(execFile)(command!, args, { cwd, env: isolatedEnv(env) }).catch((error) =>
    Promise.reject(new Error(`${error.message}\n${error.stdout}`)),
  );
  return stdout;
}

export async function installInto(project: string, origin: Origin, ...others: string[]): Promise<void> {
  const pack = () => run(ROOT, ["npm", "pack", "--ignore-scripts", "--silent", "--pack-destination", project]);
  const spec = origin === "tarball" ? `./${(await pack()).trim()}` : `git+${pathToFileURL(ROOT).href}`;
  // With the checkout's versions, npm finds all in its cache. It drops what the package does not depend on.
  if (!FULL_SIZE) copyFileSync(join(ROOT, "package-lock.json"), join(project, "package-lock.json"));
  await run(project, [
    "npm",
    "install",
    "--prefix",
    ".",
    "--prefer-offline",
    "--no-audit",
    "--no-fund",
    spec,
    ...others,
  ]);
}
