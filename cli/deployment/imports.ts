import { isBuiltin } from "node:module";
import { extname, isAbsolute, relative } from "node:path";
import { pathToFileURL } from "node:url";
import type { ImportKind, OnResolveArgs, OnResolveResult, Plugin, PluginBuild } from "esbuild";
import { type InstalledPackage, isNative, packageOf, projectOf, readManifest } from "./installed-packages.js";

/** CommonJS, so that it has whatever exports the executor's SDK has. */
const SDK_MODULE = `module.exports = globalThis[Symbol.for("taskfleet.sdk")];
if (!module.exports) throw new Error("This is a taskfleet bundle: only a taskfleet worker can load it.");`;

/** Marks this plugin's own look-ups, which esbuild hands to the plugin too. */
const LOOK_UP = Symbol("look-up");

/** Decides which imports are bundled, and says how the others are found when the bundle is loaded. */
export class Imports {
  /** What must be installed beside the bundle: versions by name. */
  readonly packages = new Map<string, string>();
  private readonly nativeFolders = new Map<string, boolean>();

  constructor(
    private readonly entry: string,
    private readonly local: boolean,
  ) {}

  readonly plugin: Plugin = {
    name: "imports",
    setup: (build) => {
      build.onResolve({ filter: /^taskfleet$/ }, () => ({ path: "sdk", namespace: "taskfleet" }));
      build.onLoad({ filter: /^/, namespace: "taskfleet" }, () => ({ contents: SDK_MODULE }));
      build.onResolve({ filter: /^/, namespace: "required" }, ({ path }) => ({ path, external: true }));
      build.onLoad({ filter: /^/, namespace: "required" }, ({ path }) => ({
        contents: `module.exports = require(${JSON.stringify(path)});`,
      }));
      build.onResolve({ filter: /^/, namespace: "file" }, (request) => this.resolve(build, request));
    },
  };

  /** Undefined leaves the import to esbuild, which bundles it or reports it. */
  private async resolve(build: PluginBuild, request: OnResolveArgs): Promise<OnResolveResult | undefined> {
    const { path, kind, importer } = request;
    if (request.pluginData === LOOK_UP || kind === "entry-point" || isBuiltin(path)) return undefined;
    const fromDependency = packageOf(importer, this.entry) !== undefined;
    if (fromDependency && !this.local && path.startsWith(".")) return undefined;

    const leftToNode = { path, external: true };
    const file = await lookUp(build, request, kind);
    // Libraries load optional peers, such as database drivers, on demand. As in Node, that fails only if it is reached.
    if (file === undefined) return fromDependency && kind !== "import-statement" ? leftToNode : undefined;

    const owner = packageOf(file, this.entry);
    const isAddon = extname(file) === ".node";
    if (this.local) {
      if (!(isAddon || (owner && /\.[cm]?js$/.test(file)))) return undefined;
      return (await loadsAsModule(build, request, file)) ? imported(pathToFileURL(file).href) : required(file);
    }
    if (!owner) {
      const text = `The native addon "${path}" cannot be deployed as a file. Depend on it as an npm package.`;
      return isAddon ? { errors: [{ text }] } : undefined;
    }
    if (!this.isNative(owner.folder)) return undefined;
    // An extra for this machine only, such as fsevents, would fail to install on another.
    const { os, cpu } = readManifest(owner.folder);
    if ((os || cpu) && this.isOptionalFor(importer, owner.name)) return leftToNode;

    const conflict = this.record(owner);
    if (conflict) return { errors: [{ text: conflict }] };
    const byName = path === owner.name || path.startsWith(`${owner.name}/`);
    const specifier = byName ? path : `${owner.name}/${relative(owner.folder, file).replaceAll("\\", "/")}`;
    return (await loadsAsModule(build, request, file)) ? imported(specifier) : required(specifier);
  }

  private isNative(folder: string): boolean {
    const native = this.nativeFolders.get(folder) ?? isNative(folder);
    this.nativeFolders.set(folder, native);
    return native;
  }

  private isOptionalFor(importer: string, name: string): boolean {
    const folder = packageOf(importer, this.entry)?.folder ?? projectOf(importer);
    return Object.hasOwn(readManifest(folder).optionalDependencies ?? {}, name);
  }

  /** Adds the package to `packages`, or says why it cannot be. */
  private record({ name, folder }: InstalledPackage): string | undefined {
    const manifest = readManifest(folder);
    if (!manifest.version) return `The native package "${name}" has no version, so workers cannot install it.`;
    const version = (manifest.name ?? name) === name ? manifest.version : `npm:${manifest.name}@${manifest.version}`;
    const other = this.packages.get(name) ?? version;
    if (other !== version) {
      const both = [other, version].sort().join(" and ");
      return `The native package "${name}" is needed at both ${both}. Make the project use one version.`;
    }
    this.packages.set(name, version);
    return undefined;
  }
}

async function lookUp(build: PluginBuild, request: OnResolveArgs, kind: ImportKind): Promise<string | undefined> {
  const { importer, resolveDir } = request;
  const { path } = await build.resolve(request.path, { kind, importer, resolveDir, pluginData: LOOK_UP });
  return isAbsolute(path) ? path : undefined;
}

/** Whether `file` must be loaded with `import`: it is an ES module, or is what the package offers only to `import`. */
async function loadsAsModule(build: PluginBuild, request: OnResolveArgs, file: string): Promise<boolean> {
  if (request.kind !== "import-statement" && request.kind !== "dynamic-import") return false;
  if (extname(file) === ".mjs") return true;
  if (extname(file) === ".js" && readManifest(projectOf(file)).type === "module") return true;
  return (await lookUp(build, request, "require-call")) !== file;
}

function imported(path: string): OnResolveResult {
  return { path, external: true };
}

/** Through `require`, all of a CommonJS package's exports can be imported by name, as they can when it is bundled. */
function required(path: string): OnResolveResult {
  return { path, namespace: "required" };
}
