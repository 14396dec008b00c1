import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { onPath } from "../services/host/on-path.js";

/**
 * The path of `bin`, from the conda-forge package `pkg`: on PATH, or where `.ci/tools` installs it. `onlyOwn` is for an
 * interpreter, since the one on PATH would not have the package.
 */
export function findCondaProgram(pkg: string, bin: string, { onlyOwn = false } = {}): string | undefined {
  const tools = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "taskfleet", "tools");
  return [...(onlyOwn ? [] : onPath(bin)), join(tools, pkg, "bin", bin)].find((path) => existsSync(path));
}
