// Puts a deployment's code and an environment's files in a folder.

import { createReadStream } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { FleetError, hasReason, messageOf, quote } from "../../../core/errors.js";
import { checkFilePath, isWithin, MODULE_FILE } from "../../../core/tasks/runtime-env.js";
import { blobFromProto } from "../../../core/values/stored.js";
import type { Blob, Deployment, RuntimeEnv } from "../../../proto/gen/index.js";
import { patiently } from "../../../services/store/blobs/patiently.js";
import type { NamespaceStore } from "../../../services/store/namespace-store.js";
import { readBlob } from "../../../services/store/object-blobs.js";

export async function writeFiles(
  folder: string,
  store: NamespaceStore,
  deployment: Deployment,
  { files = {}, paths = [] }: RuntimeEnv,
): Promise<void> {
  const download = async (blob: Blob | undefined, file: string) => {
    try {
      await patiently(store.store.closed, () => writeFile(file, readBlob(store, blobFromProto(blob ?? {}))));
    } catch (error) {
      if (!hasReason(error, "OBJECT_LOST")) throw error;
      throw new FleetError(
        "OBJECT_LOST",
        `The code of version ${deployment.version} is not in this worker's blob store. ` +
          "Give the workers the same --blobs as the gateway, or deploy it again.",
      );
    }
  };
  await download(deployment.bundle, join(folder, MODULE_FILE));
  for (const [path, text] of Object.entries(files)) await place(folder, path, text, false);
  if (paths.length === 0) return;

  const archive = `${folder}.archive`;
  try {
    if (deployment.archive) await download(deployment.archive, archive);
    let start = 0;
    for (const { path = "", sizeBytes = 0, executable = false } of deployment.files ?? []) {
      if (paths.some((wanted) => isWithin(path, wanted))) {
        const content = sizeBytes === 0 ? "" : createReadStream(archive, { start, end: start + sizeBytes - 1 });
        await place(folder, path, content, executable);
      }
      start += sizeBytes;
    }
  } finally {
    await rm(archive, { force: true });
  }
}

async function place(folder: string, path: string, content: string | AsyncIterable<Buffer>, executable: boolean) {
  checkFilePath(path);
  try {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await writeFile(join(folder, path), content, { flag: "wx", mode: executable ? 0o700 : 0o600 });
  } catch (error) {
    throw new FleetError("ENVIRONMENT_FAILED", `Cannot write the file ${quote(path)}: ${messageOf(error)}`);
  }
}
