import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdir, rename, rm } from "node:fs/promises";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ask } from "./ask.js";

const TRIES = 6;

/**
 * Takes `folder` for this process and returns the function that gives it up, or undefined if another process has it.
 *
 * Node has no flock, and a PID file outlives its owner. So a claim is a listening socket, which the kernel ends with
 * its process. Each claimant listens first and looks for others second: of two, at least one sees the other.
 */
export async function claimFolder(folder: string): Promise<(() => Promise<void>) | undefined> {
  for (let tries = 0; tries < TRIES; tries++) {
    const name = randomBytes(6).toString("hex");
    const claim = join(folder, `${name}.claim`);
    const server = createServer((socket) => socket.destroy()).unref();
    // It takes its name only once it listens, so that a claim that refuses connections is certainly dead.
    await once(server.listen(join(folder, name)), "listening");
    await rename(join(folder, name), claim);
    const release = async () => {
      server.close();
      await rm(claim, { force: true });
    };
    if (!(await hasRival(folder, claim))) return release;
    await release();
    // The rival may be a claimant that saw us and stepped back too.
    await sleep(Math.random() * 50);
  }
  return undefined;
}

async function hasRival(folder: string, ownClaim: string): Promise<boolean> {
  for (const name of await readdir(folder)) {
    const claim = join(folder, name);
    if (!name.endsWith(".claim") || claim === ownClaim) continue;
    if ((await ask(claim, "")) !== undefined) return true;
    await rm(claim, { force: true });
  }
  return false;
}
