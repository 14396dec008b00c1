import { isBuiltin } from "node:module";
import { extname, isAbsolute, relative, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { ImportKind, OnResolveArgs, OnResolveResult, Plugin, PluginBuild } from "esbuild";
import { isNative, packageNameOf, packageOf, projectOf, readManifest } from "./installed-packages.js";
import { Shipment } from "./shipment.js";

export interface ImportRules {
  local: boolean;
  /** Packages that a runtime environment provides. They stay out of the bundle, and need not be installed. */
  external?: ReadonlySet<string>;
  /** Put a stand-in for each package that is not installed. Such a bundle is good only for listing its functions. */
  standIns?: boolean;
  /** Called with each path whose change could change the bundle, also if the bundle fails. */
  watch?: (path: string) => void;
}

/** CommonJS, so that it has whatever exports the executor's SDK has. */
const SDK_MODULE = `module.exports = globalThis[Symbol.for("taskfleet.sdk")];
if (!module.exports) throw new Error("This is a taskfleet bundle: only a taskfleet worker can load it.");`;

/** Has every property, and can be called and extended. Named imports are found through its prototype. */
const STAND_IN = `const anything = () => new Proxy(function () {}, {
  get: (_, key) => key === "then" ? undefined : key === Symbol.toPrimitive ? () => "" :
    key === Symbol.iterator ? function* () {} : anything(),
  set: () => true, apply: anything, construct: anything, getPrototypeOf: anything,
});
module.exports = anything();`;

/** This program's own, so that a scheduler's file needs no project around it. */
const SCHEDULER_MODULE = fileURLToPath(new URL("../../sdk/scheduler.js", import.meta.url));

/** Marks this plugin's own look-ups, which esbuild hands to the plugin too. */
const LOOK_UP = Symbol("look-up");

/** Decides which imports are bundled, and says how the others are found when the bundle is loaded. */
export class Imports {
  /** What must be installed beside the bundle. */
  readonly shipment: Shipment;
  /** By name: the packages that are imported, with their folders if they are installed. */
  readonly packages = new Map<string, string | undefined>();
  /** The names of those that are needed as soon as their importer loads, not only by `import()`. */
  readonly eager = new Set<string>();
  private readonly nativeFolders = new Map<string, boolean>();

  /** `selfReading` has the folders of packages that need their own files around them. */
  constructor(
    private readonly entry: string,
    private readonly rules: ImportRules,
    private readonly selfReading: ReadonlySet<string>,
  ) {
    this.shipment = new Shipment(selfReading);
  }

  readonly plugin: Plugin = {
    name: "imports",
    setup: (build) => {
      build.onResolve({ filter: /^taskfleet$/ }, () => ({ path: "sdk", namespace: "taskfleet" }));
      build.onResolve({ filter: /^taskfleet\/scheduler$/ }, () => ({ path: SCHEDULER_MODULE }));
      build.onLoad({ filter: /^/, namespace: "taskfleet" }, () => ({ contents: SDK_MODULE }));
      build.onLoad({ filter: /^/, namespace: "stand-in" }, () => ({ contents: STAND_IN }));
      build.onLoad({ filter: /^/, namespace: "required" }, ({ path }) => ({
        contents: `module.exports = __taskfleet_require(${JSON.stringify(path)});`,
      }));
      build.onResolve({ filter: /^/, namespace: "file" }, (request) => this.resolve(build, request));
    },
  };

  /** Undefined leaves the import to esbuild, which bundles it or reports it. */
  private async resolve(build: PluginBuild, request: OnResolveArgs): Promise<OnResolveResult | undefined> {
    const { path, kind, importer } = request;
    const { local, external, standIns } = this.rules;
    if (request.pluginData === LOOK_UP || kind === "entry-point" || isBuiltin(path)) return undefined;
    const fromDependency = packageOf(importer, this.entry) !== undefined;
    if (fromDependency && !local && path.startsWith(".")) return undefined;

    const leftToNode = { path, external: true };
    const file = await lookUp(build, request, kind);
    const owner = file === undefined ? undefined : packageOf(file, this.entry);
    const name = packageNameOf(path);
    // Libraries load optional peers, such as database drivers, on demand. As in Node, that fails only if it is reached.
    const isOptional = file === undefined && fromDependency && kind !== "import-statement";
    if (name !== undefined && (owner || file === undefined || external?.has(name))) {
      this.packages.set(name, owner?.folder ?? this.packages.get(name));
      if (kind !== "dynamic-import" && !isOptional) this.eager.add(name);
      if (standIns && !owner && !isOptional) return { path, namespace: "stand-in" };
      if (external?.has(name)) return isImport(kind) ? imported(path) : required(path);
    }
    if (file === undefined) {
      if (path.startsWith(".")) this.watchFor(resolve(request.resolveDir, path));
      return isOptional ? leftToNode : undefined;
    }

    const isAddon = extname(file) === ".node";
    if (local) {
      if (!(isAddon || (owner && /\.[cm]?js$/.test(file)))) return undefined;
      return (await loadsAsModule(build, request, file)) ? imported(pathToFileURL(file).href) : required(file);
    }
    if (!owner) {
      const text = `The native addon "${path}" cannot be deployed as a file. Depend on it as an npm package.`;
      return isAddon ? { errors: [{ text }] } : undefined;
    }
    if (!this.selfReading.has(owner.folder) && !this.isNative(owner.folder)) return undefined;
    // An extra for this machine only, such as fsevents, would fail to install on another.
    const { os, cpu } = readManifest(owner.folder);
    if ((os || cpu) && this.isOptionalFor(importer, owner.name)) return leftToNode;

    const shipped = this.shipment.add(owner);
    if ("problem" in shipped) return { errors: [{ text: shipped.problem }] };
    const inside =
      name === owner.name ? path.slice(name.length) : `/${relative(owner.folder, file).replaceAll("\\", "/")}`;
    return (await loadsAsModule(build, request, file))
      ? imported(shipped.name + inside)
      : required(shipped.name + inside);
  }

  /** The files that would answer an import of `path`, which has none yet. */
  private watchFor(path: string): void {
    const stem = path.replace(/\.[cm]?jsx?$/, "");
    const endings = [".ts", ".tsx", ".mts", ".cts", ".js", "/index.ts", "/index.js"];
    for (const candidate of [path, ...endings.map((ending) => stem + ending)]) this.rules.watch?.(candidate);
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
}

async function lookUp(build: PluginBuild, request: OnResolveArgs, kind: ImportKind): Promise<string | undefined> {
  const { importer, resolveDir } = request;
  const { path } = await build.resolve(request.path, { kind, importer, resolveDir, pluginData: LOOK_UP });
  return isAbsolute(path) ? path : undefined;
}

function isImport(kind: ImportKind): boolean {
  return kind === "import-statement" || kind === "dynamic-import";
}

/** Whether `file` must be loaded with `import`: it is an ES module, or is what the package offers only to `import`. */
async function loadsAsModule(build: PluginBuild, request: OnResolveArgs, file: string): Promise<boolean> {
  if (!isImport(request.kind)) return false;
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
