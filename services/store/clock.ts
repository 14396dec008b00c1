import type { NamespaceStore } from "./namespace-store.js";

/** Redis's clock, which leases and timers go by, in microseconds since 1970. */
export async function redisMicros(store: NamespaceStore): Promise<number> {
  const [seconds, micros] = await store.redis.time();
  return Number(seconds) * 1e6 + Number(micros);
}

/** The same in whole milliseconds. */
export async function redisNow(store: NamespaceStore): Promise<number> {
  return Math.floor((await redisMicros(store)) / 1000);
}
