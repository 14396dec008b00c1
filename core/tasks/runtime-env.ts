// Runtime environments: how they are checked, merged, kept and shown. No message here ever quotes a variable's value.
import type { RuntimeEnv } from "../../proto/gen/index.js";
import { invalid, quote } from "../errors.js";
import { checkLimit, LIMITS } from "../limits.js";

/** An environment as a profile holds it: opaque to the store's scripts, and to whatever prints a profile. */
export type SealedEnv = string & { readonly brand: "SealedEnv" };

/** What a worker itself puts in an environment's folder. */
export const MODULE_FILE = "module.mjs";
export const PACKAGES_FOLDER = "node_modules";

const HIDDEN = "(hidden)";
const VARIABLE = /^(?!__proto__$)[A-Za-z_]\w*$/;
const PACKAGE = /^(?:@[a-z0-9][\w.-]*\/)?[a-z0-9][\w.-]*$/i;
/** A version, a range or a tag. npm takes what has a slash or a colon, or ends as an archive does, for a place. */
const VERSION = /^(?!.*\.(?:tgz|tar|tar\.gz) *$)[\w^~<>=*][\w^~<>=*|.+ -]*$/i;

export function checkRuntimeEnv({ env = {}, packages = {}, files = {}, paths = [] }: RuntimeEnv): void {
  const bytes = Buffer.byteLength(JSON.stringify([env, packages, files, paths]));
  checkLimit(bytes, LIMITS.runtimeEnvBytes, "Bytes in a runtime environment");
  for (const [name, value] of Object.entries(env)) {
    // A name with "=" is most likely a whole assignment, value and all.
    if (!VARIABLE.test(name)) {
      throw invalid(`The variable name ${quote(name.replace(/=.*/s, "=…"))} is invalid: use letters, digits and "_".`);
    }
    if (typeof value !== "string" || value.includes("\0")) {
      throw invalid(`The value of the variable ${name} must be text with no NUL character.`);
    }
  }
  checkPackages(packages);
  for (const path of [...paths, ...Object.keys(files)]) checkFilePath(path);
  for (const [path, text] of Object.entries(files)) {
    if (typeof text !== "string") throw invalid(`The content of the file ${quote(path)} must be text.`);
  }
}

/** Only what npm looks up in its registry passes: no option, path, URL or repository. */
export function checkPackages(packages: Record<string, string>): void {
  for (const [name, version] of Object.entries(packages)) {
    checkPackageName(name);
    const isShort = typeof version === "string" && version.length <= LIMITS.nameLength;
    const [, real = name, range = version] = (isShort && /^npm:(.+)@([^@]+)$/.exec(version)) || [];
    if (isShort && PACKAGE.test(real) && VERSION.test(range)) continue;
    throw invalid(
      `The version of the package ${name} must be a version, a range or a tag, such as "1.2.3", ` +
        `not ${quote(String(version))}. Packages come from the worker's npm registry only.`,
    );
  }
}

export function checkPackageName(name: string): string {
  if (name.length <= 214 && PACKAGE.test(name)) return name;
  throw invalid(`${quote(name)} is not the name of an npm package.`);
}

/** A path that stays inside the environment's folder, and is not one of the worker's own. */
export function checkFilePath(path: string): void {
  const parts = typeof path === "string" && path.length <= 1024 ? path.split("/") : [""];
  if (parts.some((part) => /^\.{0,2}$|[\\\p{Cc}\p{Cs}]/u.test(part))) {
    throw invalid(
      `The file path ${quote(String(path))} must be relative, as "data/words.txt" is, with no "." or "..".`,
    );
  }
  if ([MODULE_FILE, PACKAGES_FOLDER].includes(parts[0]?.toLowerCase() ?? "")) {
    throw invalid(`The file path ${quote(path)} is reserved for the deployment's code.`);
  }
}

/** Whether `file` is `path`, or is in that folder. */
export function isWithin(file: string, path: string): boolean {
  return file === path || file.startsWith(`${path}/`);
}

/** Later layers win: variables name by name, packages and files as a whole. Equal environments come out the same. */
export function mergeRuntimeEnvs(...layers: (RuntimeEnv | undefined)[]): RuntimeEnv | undefined {
  const env = sorted(Object.fromEntries(layers.flatMap((layer) => Object.entries(layer?.env ?? {}))));
  const packages = layers.map((layer) => sorted(layer?.packages)).findLast(Boolean);
  const withFiles = layers.findLast((layer) => layer?.paths?.length || sorted(layer?.files));
  if (!(env || packages || withFiles)) return undefined;
  const paths = withFiles?.paths?.length ? [...new Set(withFiles.paths)].sort() : undefined;
  return { env, packages, files: sorted(withFiles?.files), paths };
}

export function sealRuntimeEnv(runtimeEnv: RuntimeEnv | undefined): SealedEnv | undefined {
  if (!runtimeEnv) return undefined;
  checkRuntimeEnv(runtimeEnv);
  return Buffer.from(JSON.stringify(runtimeEnv)).toString("base64") as SealedEnv;
}

export function unsealRuntimeEnv(sealed: SealedEnv | undefined): RuntimeEnv | undefined {
  return sealed && (JSON.parse(Buffer.from(sealed, "base64").toString()) as RuntimeEnv);
}

/** The environment as the API shows it: names and versions, with no variable's value and no file's content. */
export function redactRuntimeEnv(runtimeEnv: RuntimeEnv | undefined): RuntimeEnv | undefined {
  const hide = (map?: Record<string, string>) =>
    map && Object.fromEntries(Object.keys(map).map((key) => [key, HIDDEN]));
  return runtimeEnv && { ...runtimeEnv, env: hide(runtimeEnv.env), files: hide(runtimeEnv.files) };
}

function sorted(map: Record<string, string> = {}): Record<string, string> | undefined {
  const entries = Object.entries(map).sort(([a], [b]) => (a < b ? -1 : 1));
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
