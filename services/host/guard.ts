import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { FleetError } from "../../core/errors.js";

/**
 * Makes sure that the process group of the detached child `pid` gets `signal` when this process dies in any way,
 * SIGKILL included. The returned function sends it now and ends the watch; it is safe to repeat. Call it also when the
 * child exits by itself: that ends what the child left behind, and a later group with the same number is spared.
 */
export function guard(pid: number, signal: "SIGTERM" | "SIGKILL"): () => void {
  // To kill(2), group 0 is our own and group 1 is every process.
  if (!Number.isInteger(pid) || pid < 2) throw new FleetError("INTERNAL", `Cannot guard the process ID ${pid}.`);

  // The kernel closes our end of the pipe however we die, which ends the shell's `read`.
  const watcher = spawn("/bin/sh", ["-c", `read _; kill -s ${signal.slice(3)} -- -${pid}`], {
    cwd: "/",
    env: {},
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  watcher.on("error", () => {});
  if (watcher.pid === undefined) {
    signalGroup(pid, signal);
    throw new FleetError("OVERLOADED", "Cannot start /bin/sh: this machine may be out of processes or open files.");
  }
  watcher.unref();
  (watcher.stdin as Socket).unref();

  let fired = false;
  return () => {
    if (fired) return;
    fired = true;
    signalGroup(pid, signal);
    watcher.kill("SIGKILL");
  };
}

export function signalGroup(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(-pid, signal);
  } catch {
    // The group has already ended.
  }
}
