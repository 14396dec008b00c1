import { checkOptionNames, isRecord } from "../core/checks.js";
import { invalid } from "../core/errors.js";
import type { RuntimeEnv as WireEnv } from "../proto/gen/index.js";

/** What a task's process has around it. A child inherits it: `env` merges name by name, and the rest replaces. */
export interface RuntimeEnv {
  /** Variables. Their values are never shown again. */
  env?: Record<string, string>;
  /** npm packages for the worker to install: a version, a range or a tag by name. */
  packages?: Record<string, string>;
  /** Files for its working folder: paths in the project, which are shipped when it is deployed, or texts by path. */
  files?: readonly string[] | Record<string, string>;
}

const FIELDS = ["env", "packages", "files"];

export function toWireEnv(runtimeEnv: RuntimeEnv): WireEnv {
  if (!isRecord(runtimeEnv as unknown)) throw invalid("runtimeEnv must be an object with env, packages or files.");
  checkOptionNames(runtimeEnv, FIELDS, "runtimeEnv");
  for (const [field, value] of Object.entries(runtimeEnv)) {
    if (value === undefined || isRecord(value) || (field === "files" && Array.isArray(value))) continue;
    throw invalid(`runtimeEnv.${field} must be an object that maps names to text.`);
  }
  const { env, packages, files } = runtimeEnv;
  if (!Array.isArray(files)) return { env, packages, files: files as Record<string, string> | undefined };
  return { env, packages, paths: files.map((path) => String(path).replace(/^\.\/|\/$/g, "")) };
}

/** For `options()` upon `options()`. */
export function overrideRuntimeEnv(base: RuntimeEnv, over: RuntimeEnv): RuntimeEnv {
  toWireEnv(over);
  return {
    env: { ...base.env, ...over.env },
    packages: over.packages ?? base.packages,
    files: over.files ?? base.files,
  };
}
