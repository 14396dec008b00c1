import { fork } from "node:child_process";
import { mkdir, mkdtemp, realpath, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { FleetError, hasReason } from "../../core/errors.js";
import { errorOf } from "../../core/failure.js";
import { isWithin, MODULE_FILE, PACKAGES_FOLDER } from "../../core/tasks/runtime-env.js";
import type { FunctionInfo, RuntimeEnv } from "../../proto/gen/index.js";
import type { Inspection } from "../../workers/executor/inspect.js";
import type { Bundle } from "./bundle.js";

const INSPECTOR = new URL("../../workers/executor/inspect.js", import.meta.url);
const LOAD_MS = 60_000;

/** Loads a bundle in another process, laid out as on a worker, and returns the functions that it defines. */
export async function inspect(bundle: Bundle, { env, paths = [] }: RuntimeEnv): Promise<FunctionInfo[]> {
  const folder = await realpath(await mkdtemp(join(tmpdir(), "taskfleet-build-")));
  // What a worker will install or download is lent by the project.
  const lend = async (from: string, to: string) => {
    await mkdir(dirname(join(folder, to)), { recursive: true });
    await symlink(from, join(folder, to));
  };
  try {
    await writeFile(join(folder, MODULE_FILE), bundle.code);
    for (const [name, from] of bundle.beside) await lend(from, join(PACKAGES_FOLDER, name));
    for (const path of paths) {
      if (!paths.some((other) => other !== path && isWithin(path, other))) await lend(join(bundle.project, path), path);
    }
    return await load(join(folder, MODULE_FILE), paths.length > 0 ? folder : undefined, { ...process.env, ...env });
  } catch (error) {
    if (!hasReason(error, "BROKEN_MODULE")) throw error;
    // The source map puts the project's files under this folder, which the user has never heard of.
    const message = error.message.replaceAll(`${pathToFileURL(folder).href}/`, "").replaceAll(`${folder}/`, "");
    throw new FleetError("BROKEN_MODULE", message);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

function load(module: string, cwd: string | undefined, env: NodeJS.ProcessEnv): Promise<FunctionInfo[]> {
  return new Promise((resolve, reject) => {
    const child = fork(INSPECTOR, [module], {
      cwd,
      env,
      execArgv: [],
      stdio: ["ignore", process.stderr, process.stderr, "ipc"],
      timeout: LOAD_MS,
      killSignal: "SIGKILL",
    });
    child.on("error", reject);
    child.on("message", (inspection: Inspection) => {
      if ("functions" in inspection) resolve(inspection.functions);
      else if (inspection.failure) reject(errorOf(inspection.failure));
    });
    child.on("close", (code) => {
      const how = child.killed ? `was still loading after ${LOAD_MS / 1000} s` : `ended its process (code ${code})`;
      reject(new FleetError("BROKEN_MODULE", `The module ${how} while it was being imported.`));
    });
  });
}
