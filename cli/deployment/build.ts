import { realpathSync } from "node:fs";
import { relative, resolve } from "node:path";
import { FleetError, hasReason } from "../../core/errors.js";
import { checkRuntimeEnv, mergeRuntimeEnvs } from "../../core/tasks/runtime-env.js";
import type { FunctionInfo, RuntimeEnv } from "../../proto/gen/index.js";
import { type Archive, readArchive } from "./archive.js";
import { type Bundle, bundle } from "./bundle.js";
import { inspect } from "./inspection.js";
import { readManifest } from "./installed-packages.js";

export interface BuildOptions {
  /** For this machine only: dependencies are loaded from the project. */
  local: boolean;
  /** The deployment's own. Its paths are from the working folder. */
  runtimeEnv?: RuntimeEnv;
  /** Packages to leave out of the bundle, and packages to keep in it though they seem to read their own files. */
  external?: readonly string[];
  inline?: readonly string[];
  watch?: (path: string) => void;
}

export interface Build {
  code: Buffer;
  functions: FunctionInfo[];
  /** What every environment of the deployment needs installed. */
  packages: Record<string, string>;
  runtimeEnv: RuntimeEnv | undefined;
  archive: Archive;
}

/** Bundles a module, and loads the bundle in another process to check it and to learn its functions. */
export async function build(entry: string, options: BuildOptions): Promise<Build> {
  const { local, inline, watch } = options;
  const external = new Set([...(options.external ?? []), ...Object.keys(options.runtimeEnv?.packages ?? {})]);
  // Only the loaded module says which packages its functions name, so at first any that is absent gets a stand-in.
  let made = await bundle(entry, { local, inline, watch, external, standIns: true });
  const paths = options.runtimeEnv?.paths?.map((path) => relative(made.project, resolve(realpathSync("."), path)));
  const runtimeEnv = mergeRuntimeEnvs({ ...options.runtimeEnv, paths });
  checkRuntimeEnv(runtimeEnv ?? {});
  const ownFiles = readArchive(made.project, paths ?? [], watch);
  const absent = [...made.imported].flatMap(([name, folder]) => (folder === undefined ? [name] : []));
  const functions = await inspect(made, runtimeEnv ?? {}).catch((error: unknown) => {
    const suspects = absent.filter((name) => made.eager.has(name));
    if (suspects.length === 0 || !hasReason(error, "BROKEN_MODULE")) throw error;
    throw new FleetError(
      "BROKEN_MODULE",
      `${error.message}\nThese packages are not installed: ${suspects.join(", ")}.`,
    );
  });

  const environments = [runtimeEnv, ...functions.map((info) => info.options?.runtimeEnv)];
  const named = environments.flatMap((one) => Object.keys(one?.packages ?? {}));
  if (absent.length > 0 || named.some((name) => made.imported.has(name) && !external.has(name))) {
    made = await bundle(entry, { local, inline, watch, external: new Set([...external, ...named]) });
  }
  if (functions.length === 0) {
    throw new FleetError("BROKEN_MODULE", `${entry} defines no functions. Define one with task("name", (…) => …).`);
  }
  const allPaths = environments.flatMap((one) => one?.paths ?? []);
  return {
    code: made.code,
    functions,
    packages: packagesOf(made, environments, options.external ?? []),
    runtimeEnv,
    archive:
      allPaths.length === (runtimeEnv?.paths?.length ?? 0) ? ownFiles : readArchive(made.project, allPaths, watch),
  };
}

/** All functions are in one module, so a package that it imports as it loads is installed for all of them. */
function packagesOf(made: Bundle, environments: (RuntimeEnv | undefined)[], external: readonly string[]) {
  const packages = new Map(Object.entries(made.packages));
  for (const name of external) {
    const folder = made.imported.get(name);
    const version = folder && readManifest(folder).version;
    if (version) packages.set(name, version);
  }
  for (const one of environments.toReversed()) {
    for (const [name, version] of Object.entries(one?.packages ?? {}))
      if (made.eager.has(name)) packages.set(name, version);
  }
  return mergeRuntimeEnvs({ packages: Object.fromEntries(packages) })?.packages ?? {};
}
