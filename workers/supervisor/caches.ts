import { join } from "node:path";
import { Environments } from "./environments/environments.js";
import { ObjectCache } from "./object-cache.js";
import type { WorkerOptions } from "./options.js";
import { makeScratchFolder } from "./scratch.js";

/** What a worker keeps when it loses its lease and joins again as a new node. All of it is a cache. */
export interface WorkerCaches {
  options: WorkerOptions;
  scratch: string;
  cache: ObjectCache;
  environments: Environments;
}

export function openCaches(options: WorkerOptions): WorkerCaches {
  const scratch = makeScratchFolder(options.cacheDir);
  const cache = new ObjectCache(join(scratch, "objects"), options.cacheBytes);
  return { options, scratch, cache, environments: new Environments(scratch, options) };
}
