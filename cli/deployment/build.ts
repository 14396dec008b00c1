import { fork } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdtemp, rm, symlink, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { FleetError } from "../../core/errors.js";
import { errorOf } from "../../core/failure.js";
import type { FunctionInfo } from "../../proto/gen/index.js";
import type { Inspection } from "../../workers/executor/inspect.js";
import { type Bundle, bundle } from "./bundle.js";

export interface Build extends Bundle {
  functions: FunctionInfo[];
}

const INSPECTOR = new URL("../../workers/executor/inspect.js", import.meta.url);
const LOAD_MS = 60_000;

/** Bundles a module, and loads the bundle in another process to check it and to learn its functions. */
export async function build(entry: string, options: { local: boolean }): Promise<Build> {
  const bundled = await bundle(entry, options);
  const folder = await mkdtemp(join(tmpdir(), "taskfleet-build-"));
  try {
    await writeFile(join(folder, "module.mjs"), bundled.code);
    await lendPackages(entry, Object.keys(bundled.packages), folder);
    const functions = await inspect(join(folder, "module.mjs"));
    if (functions.length > 0) return { ...bundled, functions };
    throw new FleetError("BROKEN_MODULE", `${entry} defines no functions. Define one with task("name", (…) => …).`);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** The packages that a worker will install are taken from the project for the check. */
async function lendPackages(entry: string, [first]: string[], folder: string): Promise<void> {
  const candidates = first === undefined ? [] : (createRequire(resolve(entry)).resolve.paths(first) ?? []);
  const modules = candidates.find((path) => existsSync(join(path, first ?? "")));
  if (modules) await symlink(modules, join(folder, "node_modules"));
}

function inspect(module: string): Promise<FunctionInfo[]> {
  return new Promise((resolve, reject) => {
    const child = fork(INSPECTOR, [module], {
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
