import { FleetError, quote } from "../../../core/errors.js";
import type { BlobStore } from "./blob-store.js";
import { FolderStore } from "./folder-store.js";

/** Opens a folder, which is made if need be. */
export async function openBlobStore(location: string): Promise<BlobStore> {
  if (location.trim() === "" || /^\s*[a-z][a-z\d+.-]*:\//i.test(location)) {
    throw new FleetError("BAD_CONFIGURATION", `The blob store must be a folder, not ${quote(location)}.`);
  }
  return FolderStore.open(location);
}
