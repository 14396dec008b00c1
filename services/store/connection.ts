import { Redis, type RedisOptions } from "ioredis";
import { FleetError, messageOf } from "../../core/errors.js";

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
  if (!/^(rediss?|unix):\/\/./.test(url) || (!url.startsWith("unix:") && !URL.canParse(url))) {
    throw new FleetError("BAD_CONFIGURATION", "The Redis URL must look like redis://HOST:PORT or unix:///PATH.");
  }
  const redis = url.startsWith("unix:")
    ? new Redis({ ...OPTIONS, path: url.slice("unix://".length) })
    : new Redis(url, OPTIONS);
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
    throw new FleetError("UNAVAILABLE", `Cannot reach Redis at ${withoutSecrets(url)}: ${messageOf(cause ?? error)}`);
  }
}

export function withoutSecrets(url: string): string {
  return url.replace(/\/\/[^/]*@/, "//").replace(/\?.*/, "");
}

/** One section of INFO, by field. */
export async function readInfo(redis: Redis, section: string): Promise<Record<string, string>> {
  const lines = (await redis.info(section)).split("\r\n");
  return Object.fromEntries(lines.map((line) => line.split(":", 2) as [string, string]));
}
