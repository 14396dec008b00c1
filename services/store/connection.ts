import { readFileSync } from "node:fs";
import { Redis, type RedisOptions } from "ioredis";
import { FleetError, messageOf } from "../../core/errors.js";
import { readTlsFiles } from "../../core/tls-files.js";
import { parseRedisUrl } from "./redis-url.js";

/** A connection that owes a reply for this long is dropped and opened again: soon enough to keep a lease. */
export const SILENCE_MS = 4000;

const CONNECT_MS = 3000;

// Commands wait out an outage and are sent again after it, which every script is safe for.
const OPTIONS = {
  lazyConnect: true,
  maxRetriesPerRequest: null,
  connectTimeout: CONNECT_MS,
  socketTimeout: SILENCE_MS,
  maxLoadingRetryTime: 200,
  retryStrategy: (attempt: number) => Math.min(attempt * 50, 500),
} satisfies RedisOptions;

/** Connects to `redis://`, `rediss://` or `unix://`. Fails promptly if nothing answers; after that it never gives up. */
export async function connectRedis(url: string): Promise<Redis> {
  const { topology, username, password, tls, shown } = parseRedisUrl(url);
  if (topology.kind !== "socket" && topology.kind !== "single") {
    throw new FleetError("BAD_CONFIGURATION", "Sentinel and Cluster are not supported.");
  }
  const place = topology.kind === "socket" ? { path: topology.path } : { ...topology.server, db: topology.db };
  const names = { ca: "the Redis URL's ca", cert: "the Redis URL's cert", key: "the Redis URL's key" };
  const secure = tls && { ...readTlsFiles(tls, names, readFileSync), servername: tls.servername };
  const redis = new Redis({ ...OPTIONS, ...place, username, password, tls: secure });
  redis.setMaxListeners(0);
  let cause: unknown;
  redis.on("error", (error) => {
    cause = error;
  });
  try {
    await redis.connect();
    return redis;
  } catch (error) {
    redis.disconnect();
    throw new FleetError("UNAVAILABLE", `Cannot reach Redis at ${shown}: ${messageOf(cause ?? error)}`);
  }
}

/** One section of INFO, by field. */
export async function readInfo(redis: Redis, section: string): Promise<Record<string, string>> {
  const lines = (await redis.info(section)).split("\r\n");
  return Object.fromEntries(lines.map((line) => line.split(":", 2) as [string, string]));
}
