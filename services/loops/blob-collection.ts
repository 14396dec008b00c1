import { collectBlobs } from "../store/object-blobs.js";
import type { Loop } from "./loop.js";

const ROUND_MS = 500;

/** Deletes the blobs of dropped values, and uploads that nothing came to name. */
export const blobCollection: Loop =
  ({ store }) =>
  async () =>
    (await collectBlobs(store)) ? 0 : ROUND_MS;
