import type { Redis } from "ioredis";
import { FleetError, invalid, messageOf } from "../../../core/errors.js";

/** Connections to users' own Redis servers that the last epoch left for the next. */
const idle = new Map<string, Map<Redis, NodeJS.Timeout>>();

const IDLE_MS = 10_000;
const RECONNECT_MS = 250;
/** A running dataflow waits a minute for its Redis to come back. */
const PATIENCE = 60_000 / RECONNECT_MS;

export function checkRedisUrl(url: string): void {
  // The URL is not shown, since it may hold a password.
  if (/^(rediss?|unix):\/\//.test(url) && URL.canParse(url)) return;
  throw invalid("url must be a redis://, rediss:// or unix:// URL.");
}

/** Lends a connection of its own to `use`. Without a signal, nothing is running yet, and a failure is prompt. */
export async function withRedis<T>(
  url: string,
  signal: AbortSignal | undefined,
  use: (redis: Redis) => Promise<T>,
): Promise<T> {
  signal?.throwIfAborted();
  const redis = (signal && takeIdle(url)) ?? (await connect(url, signal ? PATIENCE : 0));
  let trouble: unknown;
  const note = (error: unknown) => {
    trouble = error;
  };
  const hangUp = () => redis.disconnect();
  redis.on("error", note);
  signal?.addEventListener("abort", hangUp);
  try {
    const result = await use(redis);
    if (signal && !signal.aborted) keepIdle(url, redis);
    else hangUp();
    return result;
  } catch (cause) {
    hangUp();
    signal?.throwIfAborted();
    throw new FleetError("UNAVAILABLE", `Redis at ${new URL(url).host || url}: ${messageOf(trouble ?? cause)}`);
  } finally {
    redis.off("error", note);
    signal?.removeEventListener("abort", hangUp);
  }
}

async function connect(url: string, maxRetriesPerRequest: number): Promise<Redis> {
  const { Redis } = await import("ioredis");
  // RESP2, because the shape of XREAD's reply depends on the protocol.
  const redis = new Redis(url.replace(/^unix:\/\//, ""), {
    protocol: 2,
    maxRetriesPerRequest,
    retryStrategy: () => RECONNECT_MS,
  });
  // An error while it is idle is reported by the next command that it affects.
  return redis.on("error", () => {});
}

function takeIdle(url: string): Redis | undefined {
  const [entry] = idle.get(url) ?? [];
  if (!entry) return undefined;
  const [redis, timer] = entry;
  clearTimeout(timer);
  idle.get(url)?.delete(redis);
  redis.stream.ref();
  return redis;
}

function keepIdle(url: string, redis: Redis): void {
  const pool = idle.get(url) ?? new Map<Redis, NodeJS.Timeout>();
  idle.set(url, pool);
  redis.stream.unref();
  pool.set(redis, setTimeout(() => pool.delete(redis) && redis.disconnect(), IDLE_MS).unref());
}
