import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { FleetError, messageOf } from "../../../core/errors.js";
import { checkPackages } from "../../../core/tasks/runtime-env.js";
import { formatDuration } from "../../../core/units.js";
import { guard } from "../../../services/host/guard.js";

const INSTALL_MS = 15 * 60_000;
/** The end of the output has the cause, and a failure's message has a limit. */
const OUTPUT_SHOWN = 3000;
const FLAGS = ["--no-audit", "--no-fund", "--no-update-notifier", "--no-progress", "--loglevel=error"];

/** Installs npm packages in an empty folder. Their names and versions reach npm in a file, never as arguments. */
export async function install(folder: string, packages: Record<string, string>, env: NodeJS.ProcessEnv): Promise<void> {
  checkPackages(packages);
  await writeFile(join(folder, "package.json"), JSON.stringify({ private: true, dependencies: packages }));
  const problem = await runNpm(folder, env).catch(
    (error: unknown) =>
      `could not be started (${messageOf(error)}). A worker needs npm on its PATH to install packages.`,
  );
  if (problem === undefined) return;
  const names = Object.entries(packages).map(([name, version]) => `${name}@${version}`);
  const listed = names.length > 5 ? `${names.slice(0, 5).join(", ")} and ${names.length - 5} more` : names.join(", ");
  throw new FleetError("ENVIRONMENT_FAILED", `Cannot install ${listed}: npm ${problem}`);
}

/** Returns what went wrong, if anything. */
async function runNpm(folder: string, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  // With a prefix, npm does not look above the folder for a project to join.
  const npm = spawn("npm", ["install", `--prefix=${folder}`, ...FLAGS], {
    cwd: folder,
    env,
    detached: true,
    stdio: ["ignore", "pipe", "pipe"],
    timeout: INSTALL_MS,
    killSignal: "SIGKILL",
  });
  if (npm.pid !== undefined) npm.on("exit", guard(npm.pid, "SIGKILL"));
  let output = "";
  for (const stream of [npm.stdout, npm.stderr]) {
    stream.setEncoding("utf8").on("data", (text: string) => (output = (output + text).slice(-OUTPUT_SHOWN)));
  }
  const [code, signal] = (await once(npm, "close")) as [number | null, string | null];
  if (code === 0) return undefined;
  const how = npm.killed
    ? `was still running after ${formatDuration(INSTALL_MS)}`
    : `ended with ${signal ?? `code ${code}`}`;
  return `${how}.\n${stripVTControlCharacters(output).trim()}`;
}
