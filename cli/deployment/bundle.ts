import { realpath, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { type BuildFailure, build, type Message } from "esbuild";
import { FleetError, messageOf } from "../../core/errors.js";
import { printable } from "../terminal.js";
import { fingerprint } from "./fingerprint.js";
import { type ImportRules, Imports } from "./imports.js";
import { projectOf } from "./installed-packages.js";
import { LOCATION_DEFINES, SOURCE_FILE, Sources } from "./sources.js";

export interface Bundle {
  /** One ES module, with its source map inline. */
  code: Buffer;
  /** npm packages (name → exact installed version) that could not be bundled and must be installed beside it. */
  packages: Record<string, string>;
  /** Absolute paths of the user's source files. */
  inputs: string[];
  /** The folder that the paths of sources and shipped files are relative to. */
  project: string;
  /** By name: the packages that it imports, with their folders if they are installed. */
  imported: ReadonlyMap<string, string | undefined>;
  /** The names of those that it may need as soon as it loads. */
  eager: ReadonlySet<string>;
  /** By name: the project's copies of the packages that it looks for beside itself. */
  beside: ReadonlyMap<string, string>;
}

export interface BundleOptions extends ImportRules {
  /** Packages to bundle though they seem to read their own files. */
  inline?: readonly string[];
}

/** A change in one of these may mean that other packages are installed, or that imports resolve differently. */
const PROJECT_FILES = [
  ...["package.json", "tsconfig.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "node_modules"],
  ...["node_modules/.package-lock.json", "node_modules/.modules.yaml", "node_modules/.yarn-integrity"],
];

const MAX_ERRORS_SHOWN = 5;
const MAX_LINE_SHOWN = 160;

/**
 * Makes one module of `entry` and what it imports. The same source gives the same bytes. A `local` bundle runs on this
 * machine only: it loads dependencies from the project, and its files see their real paths.
 */
export async function bundle(entry: string, options: BundleOptions): Promise<Bundle> {
  const { local, external, inline = [], watch } = options;
  watch?.(resolve(entry));
  const file = await findEntry(entry);
  const project = projectOf(file);
  for (const name of PROJECT_FILES) watch?.(join(project, name));
  const selfReading = new Set<string>();
  for (;;) {
    const [imports, sources] = [new Imports(file, options, selfReading), new Sources(file, local, watch)];
    const [compiled] = await Promise.allSettled([compile(entry, file, local, imports, sources)]);
    // Such a package is known only once it has been read. It is then left out, and with it any error inside it.
    const known = selfReading.size;
    for (const { name, folder } of sources.selfReading) if (!inline.includes(name)) selfReading.add(folder);
    if (selfReading.size > known) continue;
    if (compiled.status === "rejected") throw compiled.reason;

    const installed = [...imports.packages].filter((pair): pair is [string, string] => pair[1] !== undefined);
    const shipped = [...imports.shipment.packages].sort(([a], [b]) => (a < b ? -1 : 1));
    const loaded = local ? installed.filter(([name]) => !external?.has(name)).map(([, folder]) => folder) : [];
    // A local bundle has only the paths of its dependencies, so without this their changes would make no new version.
    const dependencies = loaded.length > 0 ? `// dependencies ${fingerprint(loaded)}\n` : "";
    return {
      code: Buffer.concat([compiled.value.code, Buffer.from(dependencies + compiled.value.sourceMap)]),
      packages: Object.fromEntries(shipped.map(([name, { version }]) => [name, version])),
      inputs: [...sources.inputs].sort(),
      project,
      imported: imports.packages,
      eager: imports.eager,
      beside: new Map([
        ...installed.filter(([name]) => external?.has(name)),
        ...shipped.map(([name, { folder }]) => [name, folder] as const),
      ]),
    };
  }
}

async function compile(entry: string, file: string, local: boolean, imports: Imports, sources: Sources) {
  const project = projectOf(file);
  const { outputFiles } = await build({
    entryPoints: [file],
    absWorkingDir: project,
    outfile: join(project, "taskfleet-bundle.mjs"),
    write: false,
    bundle: true,
    format: "esm",
    platform: "node",
    target: "node20.19",
    // Node's own conditions, in place of the bundlers' "module".
    conditions: ["module-sync", "node-addons"],
    // Tasks register as a side effect, whatever `"sideEffects": false` claims.
    ignoreAnnotations: true,
    keepNames: true,
    sourcemap: "external",
    banner: { js: sources.banner() },
    define: LOCATION_DEFINES,
    plugins: [imports.plugin, sources.plugin],
    logLevel: "silent",
  }).catch((cause: unknown) => {
    const { errors } = cause as Partial<BuildFailure>;
    if (!errors) throw cause;
    const shown = errors.slice(0, MAX_ERRORS_SHOWN).map((error) => describe(error, project, sources));
    if (errors.length > shown.length) shown.push(`…and ${errors.length - shown.length} more.`);
    throw new FleetError("BROKEN_MODULE", printable(`Cannot bundle ${entry}:\n${shown.join("\n")}`));
  });

  const code = outputFiles.find(({ path }) => path.endsWith(".mjs"));
  const map = outputFiles.find(({ path }) => path.endsWith(".mjs.map"));
  if (!(code && map)) throw new FleetError("INTERNAL", "esbuild made no module or no source map.");
  const sourceRoot = local ? pathToFileURL(join(project, "/")).href : undefined;
  return { code: code.contents, sourceMap: sourceMapComment(map.text, sourceRoot, sources) };
}

async function findEntry(entry: string): Promise<string> {
  let problem = "it is not a JavaScript or TypeScript file. Name the module that defines the tasks";
  try {
    if ((await stat(entry)).isFile() && SOURCE_FILE.test(entry)) return await realpath(entry);
  } catch (error) {
    problem = (error as NodeJS.ErrnoException).code === "ENOENT" ? "there is no such file" : messageOf(error);
  }
  throw new FleetError("BROKEN_MODULE", printable(`Cannot bundle ${resolve(entry)}: ${problem}.`));
}

/** The inline map, with the text of the user's files as they wrote it, and of no others. */
function sourceMapComment(text: string, sourceRoot: string | undefined, sources: Sources): string {
  const map = JSON.parse(text) as { sources: string[]; sourcesContent: (string | null)[] };
  const sourcesContent = map.sources.map((source, index) => {
    const content = map.sourcesContent[index] ?? null;
    if (content === null || /(^|\/)node_modules\/|^[\w-]+:/.test(source)) return null;
    return sources.originals.get(content) ?? content;
  });
  const inline = Buffer.from(JSON.stringify({ ...map, sourceRoot, sourcesContent })).toString("base64");
  return `//# sourceMappingURL=data:application/json;base64,${inline}\n`;
}

/** `file:line:column: what`, then the line with a caret under the place. */
function describe({ text, location }: Message, project: string, sources: Sources): string {
  if (!location) return text;
  const added = location.line === 1 ? (sources.prefixLengths.get(resolve(project, location.file)) ?? 0) : 0;
  // esbuild counts columns in bytes.
  const line = Buffer.from(location.lineText).subarray(added);
  const column = line.subarray(0, location.column - added).toString().length;
  const from = Math.max(0, column - MAX_LINE_SHOWN / 2);
  const excerpt = line
    .toString()
    .slice(from, from + MAX_LINE_SHOWN)
    .replaceAll("\t", " ");
  return `${location.file}:${location.line}:${column + 1}: ${text}\n  ${excerpt}\n  ${" ".repeat(column - from)}^`;
}
