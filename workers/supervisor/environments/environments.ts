import { hash } from "node:crypto";
import { symlink } from "node:fs/promises";
import { join, resolve } from "node:path";
import { Turnstile } from "../../../core/signals.js";
import type { Profile } from "../../../core/tasks/profile.js";
import { MODULE_FILE, mergeRuntimeEnvs, PACKAGES_FOLDER, unsealRuntimeEnv } from "../../../core/tasks/runtime-env.js";
import type { Namespace } from "../../../services/api/namespace.js";
import type { NamespaceStore } from "../../../services/store/namespace-store.js";
import type { Launch } from "../executors/process.js";
import type { WorkerOptions } from "../options.js";
import { writeFiles } from "./files.js";
import { FolderCache, type HeldFolder } from "./folder-cache.js";
import { install } from "./install.js";

/** How many of each are kept while no executor uses them. */
const SPARE_FOLDERS = 16;
const SPARE_INSTALLS = 4;
const INSTALLS_AT_ONCE = 2;

const digest = (value: unknown) => hash("sha256", JSON.stringify(value));

/**
 * What executors run in. A folder has a version's module, an environment's files and a link to its packages. Packages
 * are installed apart, so that a new version with the same packages installs nothing. Variables need no building.
 */
export class Environments {
  private readonly folders: FolderCache;
  private readonly installs: FolderCache;
  private readonly installing = new Turnstile(INSTALLS_AT_ONCE);
  /** Versions that the store has collected, while a folder of theirs is still held. */
  private readonly collected = new Set<string>();

  constructor(
    scratch: string,
    private readonly options: WorkerOptions,
  ) {
    this.folders = new FolderCache(resolve(scratch, "environments"), SPARE_FOLDERS);
    this.installs = new FolderCache(resolve(scratch, "packages"), SPARE_INSTALLS);
  }

  /** Builds what is not yet there. `devices` is the value for CUDA_VISIBLE_DEVICES, on a node that has GPUs. */
  async prepare({ catalog, store }: Namespace, profile: Profile, devices: string | undefined): Promise<Launch> {
    const { version } = profile;
    const { deployment } = await catalog.release(version);
    const wanted = mergeRuntimeEnvs(deployment.runtimeEnv, unsealRuntimeEnv(profile.runtimeEnv)) ?? {};
    const packages = { ...deployment.packages, ...wanted.packages };
    const key = `${version}:${digest([packages, wanted.files, wanted.paths])}`;
    this.collected.delete(version);
    const folder = await this.folders.hold(key, async (path, needs) => {
      await writeFiles(path, store, (await catalog.reread(version)).deployment, wanted);
      if (Object.keys(packages).length === 0) return;
      const installed = await this.install(packages);
      needs.push(installed);
      await symlink(join(installed.path, PACKAGES_FOLDER), join(path, PACKAGES_FOLDER));
    });
    return {
      bundle: join(folder.path, MODULE_FILE),
      cwd: wanted.files || wanted.paths ? folder.path : undefined,
      env: { ...this.options.env, ...wanted.env, ...(devices === undefined ? {} : { CUDA_VISIBLE_DEVICES: devices }) },
      release: () => {
        folder.release();
        this.discardCollected();
      },
    };
  }

  /** Removes the folders of versions as the store collects them. One that is missed goes as newer ones push it out. */
  async follow(store: NamespaceStore): Promise<void> {
    await store.overhear<string>("collected-versions", {
      message: (version) => {
        this.collected.add(version);
        this.discardCollected();
      },
    });
  }

  private discardCollected(): void {
    for (const version of this.collected) {
      if (this.folders.discardAll((key) => key.startsWith(`${version}:`))) this.collected.delete(version);
    }
  }

  private install(packages: Record<string, string>): Promise<HeldFolder> {
    return this.installs.hold(digest(mergeRuntimeEnvs({ packages })), (path) =>
      this.installing.pass(() => install(path, packages, this.options.installEnv)),
    );
  }
}
