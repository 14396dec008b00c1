import { spawnSync } from "node:child_process";
import { realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { findCondaProgram } from "../../conda-program.js";
import type { DriverCommand, Prepared } from "../list.js";

/** In the source tree: this file runs from dist/. */
const DRIVER = fileURLToPath(new URL("../../../../bench/systems/ray/driver.py", import.meta.url));

/**
 * On Linux, Ray listens on the host's outward address whatever it is told, and runs any code that it is sent. So it gets
 * a network of its own with only loopback, and a process namespace, which ends all of its processes with the driver.
 */
const ISOLATED = [
  ...["--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"],
  ...["sh", "-c", 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"', "sh"],
];

export async function prepareRay(): Promise<Prepared> {
  const ray = findCondaProgram("ray-core", "ray");
  if (ray === undefined) return { skip: "it is not installed. To get it from conda-forge, run: .ci/tools ray-core" };
  const driver: DriverCommand = [join(dirname(realpathSync(ray)), "python3"), DRIVER];
  if (process.platform !== "linux") return { command: driver };

  const trial = spawnSync("unshare", [...ISOLATED, "true"], { encoding: "utf8" });
  if (trial.status === 0) return { command: ["unshare", ...ISOLATED, ...driver] };
  const cause = trial.error?.message ?? trial.stderr.trim();
  return { skip: `it needs \`unshare\` and \`ip\` to keep it off the network, and they failed: ${cause}` };
}
