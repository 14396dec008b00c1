import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { FleetError, hasReason } from "../../core/errors.js";
import { blobFromProto } from "../../core/values/stored.js";
import type { Namespace } from "../../services/api/namespace.js";
import { readBlob } from "../../services/store/object-blobs.js";
import { patiently } from "./object-cache.js";

/** The code of deployments, fetched once each. */
export class Bundles {
  private readonly paths = new Map<string, Promise<string>>();

  constructor(private readonly folder: string) {}

  /** The path of the version's module. */
  pathOf(namespace: Namespace, version: string): Promise<string> {
    let path = this.paths.get(version);
    if (!path) {
      path = this.fetch(namespace, version);
      this.paths.set(version, path);
      path.catch(() => this.paths.delete(version));
    }
    return path;
  }

  private async fetch({ catalog, store }: Namespace, version: string): Promise<string> {
    const { deployment } = await catalog.release(version);
    const blob = blobFromProto(deployment.bundle ?? {});
    const path = join(this.folder, version, "module.mjs");
    await mkdir(join(this.folder, version), { recursive: true });
    try {
      await patiently(store.store.closed, () => writeFile(path, readBlob(store, blob)));
    } catch (error) {
      if (!hasReason(error, "OBJECT_LOST")) throw error;
      throw new FleetError(
        "OBJECT_LOST",
        `The code of version ${version} is not in this worker's blob store. ` +
          "Give the workers the same --blobs as the gateway, or deploy it again.",
      );
    }
    return path;
  }
}
