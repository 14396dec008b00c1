import { setTimeout as sleep } from "node:timers/promises";
import { stampOf } from "./fingerprint.js";

const LOOK_MS = 100;

/**
 * The files that one build read or looked for. It compares their stamps, not events, so it sees a save made during the
 * build, a save by rename, a file that did not exist yet, and a change on a mounted folder.
 */
export class Watch {
  private readonly stamps = new Map<string, string>();

  /** Call before reading the file. */
  readonly add = (path: string): void => {
    if (!this.stamps.has(path)) this.stamps.set(path, stampOf(path));
  };

  /** Resolves when something has changed, and then nothing for a moment: a save can take several writes. */
  async changed(): Promise<void> {
    do await sleep(LOOK_MS);
    while (!this.look());
    do await sleep(LOOK_MS / 2);
    while (this.look());
  }

  private look(): boolean {
    let changed = false;
    for (const [path, before] of this.stamps) {
      const now = stampOf(path);
      this.stamps.set(path, now);
      changed ||= now !== before;
    }
    return changed;
  }
}
