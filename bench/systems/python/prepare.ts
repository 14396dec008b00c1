import { spawnSync } from "node:child_process";
import { realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { findCondaProgram } from "../../conda-program.js";
import type { DriverCommand, Prepared } from "../list.js";

/**
 * On Linux, Ray listens on the host's outward address whatever it is told, and runs any code that it is sent. So each of
 * these gets a network of its own with only loopback, and a process namespace, which ends all of its processes with the driver.
 */
const ISOLATED = [
  ...["--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"],
  ...["sh", "-c", 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"', "sh"],
];

/** `name` is a program of the conda-forge package, and has its driver in this folder. */
export async function preparePython(name: string, pkg: string): Promise<Prepared> {
  const program = findCondaProgram(pkg, name);
  if (!program) return { skip: `it is not installed. To get it from conda-forge, run: .ci/tools ${pkg}` };
  // In the source tree: this file runs from dist/.
  const script = fileURLToPath(new URL(`../../../../bench/systems/python/${name}_driver.py`, import.meta.url));
  const driver: DriverCommand = [join(dirname(realpathSync(program)), "python3"), script];
  if (process.platform !== "linux") return { command: driver };

  const trial = spawnSync("unshare", [...ISOLATED, "true"], { encoding: "utf8" });
  if (trial.status === 0) return { command: ["unshare", ...ISOLATED, ...driver] };
  const cause = trial.error?.message ?? trial.stderr.trim();
  return { skip: `it needs \`unshare\` and \`ip\` to keep it off the network, and they failed: ${cause}` };
}
