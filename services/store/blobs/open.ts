import { FleetError, quote } from "../../../core/errors.js";
import type { BlobStore } from "./blob-store.js";
import { FolderStore } from "./folder-store.js";
import { isS3 } from "./location.js";

/** Opens a folder, which is made if need be, or `s3://BUCKET[/PREFIX]`, which is not contacted until it is used. */
export async function openBlobStore(location: string): Promise<BlobStore> {
  // The AWS SDK is slow to load and large, so only those who use it pay for it.
  if (isS3(location)) return new (await import("./s3-store.js")).S3Store(location);
  if (location.trim() === "" || /^\s*[a-z][a-z\d+.-]*:\//i.test(location)) {
    const message = `The blob store must be a folder or s3://BUCKET[/PREFIX], not ${quote(location)}.`;
    throw new FleetError("BAD_CONFIGURATION", message);
  }
  return FolderStore.open(location);
}
