import { mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { hostname } from "node:os";
import { join, resolve } from "node:path";

/** Makes this worker's private folder, and removes those that killed workers of this machine left behind. */
export function makeScratchFolder(parent: string): string {
  const prefix = `taskfleet-node-${hostname()}-`;
  mkdirSync(parent, { recursive: true });
  for (const name of readdirSync(parent)) {
    const pid = name.startsWith(prefix) ? Number(/^(\d+)-\w{6}$/.exec(name.slice(prefix.length))?.[1]) : Number.NaN;
    if (pid > 0 && !isRunning(pid)) removeFolder(join(parent, name));
  }
  return mkdtempSync(resolve(parent, `${prefix}${process.pid}-`));
}

/** Never throws: the folder may be another user's, or be going already. */
export function removeFolder(path: string): void {
  try {
    rmSync(path, { recursive: true, force: true });
  } catch {}
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}
