import type { Redis } from "ioredis";
import { messageOf } from "../../core/errors.js";
import { luaLibrary } from "./lua-source.js";

const loading = new WeakMap<Redis, Promise<unknown>>();

/** Runs one of our scripts, and first loads their library if Redis does not have it. */
export async function callScript(redis: Redis, prefix: string, script: string, input: Buffer): Promise<Buffer> {
  // A failover between the load and the call can lose the library again.
  for (; ; await load(redis)) {
    try {
      return (await redis.callBuffer("fcall", luaLibrary().entry, 1, prefix, script, input)) as Buffer;
    } catch (error) {
      if (!messageOf(error).includes("Function not found")) throw error;
    }
  }
}

/** Redis stores and replicates the library, so this happens once for each version of taskfleet. */
function load(redis: Redis): Promise<unknown> {
  const loaded =
    loading.get(redis) ?? redis.function("LOAD", "REPLACE", luaLibrary().source).finally(() => loading.delete(redis));
  loading.set(redis, loaded);
  return loaded;
}
