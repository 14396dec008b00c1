import { readFile } from "node:fs/promises";
import { relative, sep } from "node:path";
import { pathToFileURL } from "node:url";
import { type OnLoadResult, type Plugin, transform } from "esbuild";
import { type InstalledPackage, packageOf, projectOf } from "./installed-packages.js";

/** Each way of asking "where am I" becomes a property of the nearest `__taskfleet_file`: the file's, or the bundle's. */
export const LOCATION_DEFINES = {
  "import.meta": "__taskfleet_file.meta",
  __dirname: "__taskfleet_file.meta.dirname",
  __filename: "__taskfleet_file.meta.filename",
  "require.resolve": "__taskfleet_file.require.resolve",
};

export const SOURCE_FILE = /\.([cm]?[jt]s|[jt]sx)$/;

const ASKS_LOCATION = /import\s*\.\s*meta|__dirname|__filename|require\s*\.\s*resolve/;
/** Making a `require` asks for a place too, but what is required by name is bundled. */
const MAKES_REQUIRE = /createRequire\)?\(\s*(?:import\.meta\.url|__filename)\s*\)/g;
const USES_PLACE = /__taskfleet_file\.(?:require|meta(?!\.(?:env|hot|main|vitest)\b))/;
const OWN_REQUIRE = /^((?:const|let|var) )require(?= = (?:\w+\.)?createRequire\(import\.meta\.url\))/m;
const EXPORTS_REQUIRE = /export\s*(?:\{[^{}]*|default\s+)\brequire\b/;

const LOCATE = `import * as __taskfleet_url from "node:url";
import { dirname as __taskfleet_dirname } from "node:path";
function __taskfleet_locate(url) {
  const filename = __taskfleet_url.fileURLToPath(url);
  const require = __taskfleet_createRequire(url);
  const resolve = (name) => {
    if (/^[./]|:/.test(name)) return new __taskfleet_url.URL(name, url).href;
    const found = require.resolve(name);
    return found === name ? "node:" + name : __taskfleet_url.pathToFileURL(found).href;
  };
  return { meta: { url, filename, dirname: __taskfleet_dirname(filename), resolve }, require };
}`;

/** Reads the source files, and makes `require`, `__dirname` and `import.meta` work in them once they are one module. */
export class Sources {
  /** The absolute paths of the user's own files. */
  readonly inputs = new Set<string>();
  /** The packages that ask where they are, and so would not find their own files from inside a bundle. */
  readonly selfReading: InstalledPackage[] = [];
  /** The user's text, by the edited text that esbuild saw. */
  readonly originals = new Map<string, string>();
  /** How many characters were put before line 1, by file. */
  readonly prefixLengths = new Map<string, number>();

  constructor(
    private readonly entry: string,
    private readonly local: boolean,
    private readonly watch?: (path: string) => void,
  ) {}

  readonly plugin: Plugin = {
    name: "sources",
    setup: (build) => build.onLoad({ filter: /^/, namespace: "file" }, ({ path }) => this.load(path)),
  };

  /** The bundle's first lines. */
  banner(): string {
    return [
      'import { createRequire as __taskfleet_createRequire } from "node:module";',
      `const require = __taskfleet_createRequire(${this.local ? JSON.stringify(this.entry) : "import.meta.url"});`,
      "const __taskfleet_require = __taskfleet_createRequire(import.meta.url);",
      "var __taskfleet_file = { meta: import.meta, require }, __taskfleet_home = import.meta.url;",
      LOCATE,
    ].join("\n");
  }

  private async load(file: string): Promise<OnLoadResult | undefined> {
    const owner = packageOf(file, this.entry);
    const isUsers = owner === undefined;
    if (isUsers) {
      this.inputs.add(file);
      this.watch?.(file);
    }
    if (!SOURCE_FILE.test(file)) return undefined;

    const original = await readFile(file, "utf8");
    let contents = original.replace(/^\ufeff/, "");
    // esbuild follows only the global `require`. The file's own gets another name, of the same length to keep columns.
    if (!EXPORTS_REQUIRE.test(contents)) contents = contents.replace(OWN_REQUIRE, "$1__req__");
    if (owner && !this.local) {
      if (await usesItsPlace(file, original)) this.selfReading.push(owner);
    } else if (ASKS_LOCATION.test(contents)) {
      // On line 1, so that no line number moves.
      const prefix = `var __taskfleet_file = __taskfleet_locate(${this.urlOf(file)});`;
      this.prefixLengths.set(file, prefix.length);
      contents = prefix + contents.replace(/^#!/, "//");
    }
    if (isUsers && contents !== original) this.originals.set(contents, original);
    return { contents, loader: "default" };
  }

  /** An expression. On a worker, the bundle's folder stands for the project's, as it does for the files shipped. */
  private urlOf(file: string): string {
    if (this.local) return JSON.stringify(pathToFileURL(file).href);
    const path = relative(projectOf(this.entry), file).split(sep).map(encodeURIComponent).join("/");
    return `new __taskfleet_url.URL(${JSON.stringify(path)}, __taskfleet_home).href`;
  }
}

/** esbuild reads it, so that a mention in a comment or a string, or a variable of the same name, does not count. */
async function usesItsPlace(file: string, source: string): Promise<boolean> {
  if (!ASKS_LOCATION.test(source)) return false;
  const loader = /\.[cm]?ts$/.test(file) ? "ts" : file.endsWith("x") ? "tsx" : "js";
  const options = { loader, define: LOCATION_DEFINES, logLevel: "silent" } as const;
  // A file that does not parse is reported by the build.
  const { code } = await transform(
    source.replace(MAKES_REQUIRE, (call) => call.replace(/import\.meta\.url|__filename/, "")),
    options,
  ).catch(() => ({ code: "" }));
  return USES_PLACE.test(code);
}
