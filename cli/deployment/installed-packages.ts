import { existsSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join, sep } from "node:path";

export interface Manifest {
  name?: string;
  version?: string;
  type?: string;
  os?: unknown;
  cpu?: unknown;
  dependencies?: Record<string, string>;
  optionalDependencies?: Record<string, string>;
  peerDependencies?: Record<string, string>;
}

export interface InstalledPackage {
  /** The name that it is imported by, which differs from the manifest's for an alias. */
  name: string;
  folder: string;
}

/** Packages whose only use is to build, fetch or find a native addon. */
const ADDON_TOOLS = new Set([
  "@mapbox/node-pre-gyp",
  "bindings",
  "cmake-js",
  "nan",
  "node-addon-api",
  "node-gyp-build",
  "node-gyp-build-optional-packages",
  "node-pre-gyp",
  "prebuild-install",
]);

/** How per-platform binaries are named, as in `@img/sharp-linux-x64`. */
const PLATFORM_IN_NAME = /(^|[/-])(linux|linuxmusl|darwin|win32|windows)(-|$)/;

/** The package under node_modules that `file` is part of. None for the user's own files, wherever `entry` is. */
export function packageOf(file: string, entry: string): InstalledPackage | undefined {
  const [, folder, name] = /^(.*[\\/]node_modules[\\/]((?:@[^\\/]+[\\/])?[^\\/]+))[\\/]/.exec(file) ?? [];
  if (folder === undefined || name === undefined || entry.startsWith(folder + sep)) return undefined;
  return { name: name.replace("\\", "/"), folder };
}

/** The package that is installed in this very folder. */
export function packageAt(folder: string | undefined): InstalledPackage | undefined {
  const found = folder === undefined ? undefined : packageOf(folder + sep, "");
  return found?.folder === folder ? found : undefined;
}

/** The real folder of the package that Node would find for code in `from`. */
export function findPackage(name: string, from: string): string | undefined {
  const folder = join(from, "node_modules", name);
  if (existsSync(folder)) return realpathSync(folder);
  return from === dirname(from) ? undefined : findPackage(name, dirname(from));
}

/** The package that an import names, if it has the form for that. */
export function packageNameOf(specifier: string): string | undefined {
  return /^(?:@[a-z0-9][\w.-]*\/)?[a-z0-9][\w.-]*(?=\/|$)/i.exec(specifier)?.[0];
}

/** The nearest folder above `file` that has a package.json, or else the file's own. */
export function projectOf(file: string): string {
  for (let folder = dirname(file); folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, "package.json"))) return folder;
  }
  return dirname(file);
}

export function readManifest(folder: string): Manifest {
  const file = join(folder, "package.json");
  return existsSync(file) ? (JSON.parse(readFileSync(file, "utf8").trim()) as Manifest) : {};
}

/** Whether the package holds, builds or picks a binary, and so must be installed on the machine that runs it. */
export function isNative(folder: string): boolean {
  const { dependencies = {}, optionalDependencies = {} } = readManifest(folder);
  return (
    Object.keys({ ...dependencies, ...optionalDependencies }).some((name) => ADDON_TOOLS.has(name)) ||
    Object.keys(optionalDependencies).some((name) => PLATFORM_IN_NAME.test(name)) ||
    existsSync(join(folder, "binding.gyp")) ||
    holdsAddon(folder)
  );
}

function holdsAddon(folder: string): boolean {
  return readdirSync(folder, { withFileTypes: true }).some((item) =>
    item.isDirectory()
      ? item.name !== "node_modules" && holdsAddon(join(folder, item.name))
      : item.name.endsWith(".node"),
  );
}
