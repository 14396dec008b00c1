// The flags of the commands that deploy, and what they mean.
import type { Option } from "commander";
import { FleetError, quote } from "../../core/errors.js";
import { checkPackageName } from "../../core/tasks/runtime-env.js";
import { flag, list } from "../flags.js";
import type { BuildOptions } from "./build.js";

export interface BuildFlags {
  env?: string[];
  package?: string[];
  file?: string[];
  external?: string[];
  inline?: string[];
}

const repeated = (text: string, previous: string[] = []) => [...previous, text];

export function buildFlags(): Option[] {
  return [
    flag("--env <name[=value]>", "a variable for all tasks, by default with the value that it has here", repeated),
    flag("--package <name@version>", "an npm package for workers to install", list),
    flag("--file <path>", "a file or folder of the project for the tasks' working folder", repeated),
    flag("--external <package>", "leave a package out of the bundle", list),
    flag("--inline <package>", "bundle a package though it seems to read its own files", list),
  ];
}

export function buildOptions(flags: BuildFlags, local: boolean): BuildOptions {
  const env = Object.fromEntries((flags.env ?? []).map(variableOf));
  const packages = Object.fromEntries((flags.package ?? []).map(packageOf));
  const [external, inline] = [flags.external?.map(checkPackageName), flags.inline?.map(checkPackageName)];
  return { local, runtimeEnv: { env, packages, paths: flags.file }, external, inline };
}

function variableOf(text: string): [string, string] {
  const [name = "", ...rest] = text.split("=");
  const value = rest.length > 0 ? rest.join("=") : process.env[name];
  if (value !== undefined) return [name, value];
  throw new FleetError(
    "INVALID_ARGUMENT",
    `--env ${quote(name)} has no value: set that variable, or write NAME=VALUE.`,
  );
}

function packageOf(text: string): [string, string] {
  const at = text.indexOf("@", 1);
  if (at > 0) return [text.slice(0, at), text.slice(at + 1)];
  throw new FleetError("INVALID_ARGUMENT", `--package takes NAME@VERSION, not ${quote(text)}.`);
}
