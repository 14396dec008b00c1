import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import { hasReason } from "../../../core/errors.js";

/** A folder that stays until `release`, which is called once. */
export interface HeldFolder {
  path: string;
  release(): void;
}

/** Fills a new folder. It may hold other folders, by adding them to `needs`, for as long as this one is kept. */
export type Fill = (path: string, needs: HeldFolder[]) => Promise<void>;

interface Entry {
  path: Promise<string>;
  holders: number;
  needs: HeldFolder[];
}

/** A queue of tasks whose build fails does not run it once for each. */
const REMEMBER_FAILURE_MS = 5000;

/** Folders that are each built once for their key, and kept while they are held or among the last few to have been. */
export class FolderCache {
  /** The least recently released come first. */
  private readonly entries = new Map<string, Entry>();

  constructor(
    private readonly parent: string,
    private readonly spare: number,
  ) {}

  async hold(key: string, fill: Fill): Promise<HeldFolder> {
    const entry = this.entries.get(key) ?? this.add(key, fill);
    entry.holders++;
    const path = await entry.path;
    return { path, release: () => this.release(key, entry) };
  }

  /** Removes the folders with such keys that nobody holds. Returns whether that was all of them. */
  discardAll(matches: (key: string) => boolean): boolean {
    for (const [key, entry] of this.entries) if (entry.holders === 0 && matches(key)) this.discard(key, entry);
    return ![...this.entries.keys()].some(matches);
  }

  private discard(key: string, entry: Entry): void {
    this.entries.delete(key);
    void entry.path.then((path) => remove(path, entry.needs));
  }

  private add(key: string, fill: Fill): Entry {
    const needs: HeldFolder[] = [];
    const entry = { path: this.build(fill, needs), holders: 0, needs };
    this.entries.set(key, entry);
    entry.path.catch((error: unknown) => {
      if (hasReason(error, "ENVIRONMENT_FAILED"))
        setTimeout(() => this.entries.delete(key), REMEMBER_FAILURE_MS).unref();
      else this.entries.delete(key);
    });
    return entry;
  }

  private async build(fill: Fill, needs: HeldFolder[]): Promise<string> {
    await mkdir(this.parent, { recursive: true });
    const path = await mkdtemp(join(this.parent, "/"));
    try {
      await fill(path, needs);
      return path;
    } catch (error) {
      await remove(path, needs);
      throw error;
    }
  }

  private release(key: string, entry: Entry): void {
    if (--entry.holders > 0) return;
    this.entries.delete(key);
    this.entries.set(key, entry);
    const unheld = [...this.entries].filter(([, { holders }]) => holders === 0);
    for (const old of unheld.slice(0, Math.max(0, unheld.length - this.spare))) this.discard(...old);
  }
}

/** Never fails: what a task has made impossible to remove goes with the worker's own folder. */
async function remove(path: string, needs: HeldFolder[]): Promise<void> {
  await rm(path, { recursive: true, force: true }).catch(() => {});
  for (const need of needs) need.release();
}
