import type { Redis } from "ioredis";
import { FleetError } from "../../core/errors.js";
import { readInfo } from "./connection.js";

/** Refuses a Redis that could lose what it has acknowledged. `allowVolatile` accepts one that loses it in a crash. */
export async function checkSettings(redis: Redis, allowVolatile: boolean): Promise<void> {
  const refuse = (message: string) => new FleetError("BAD_CONFIGURATION", message);
  const info = await readInfo(redis, "default");
  if (Number.parseInt(info.redis_version ?? "", 10) < 7) {
    throw refuse(`Redis ${info.redis_version} is too old: taskfleet needs Redis 7.0 or later, or Valkey.`);
  }
  if (info.role === "slave") throw refuse("This Redis is a replica. Name its primary, or use redis+sentinel://.");
  if (info.maxmemory_policy !== "noeviction") {
    throw refuse(
      `Redis may evict tasks and results (maxmemory-policy ${info.maxmemory_policy}). Set it to noeviction.`,
    );
  }
  if (allowVolatile) return;
  const accept = "or pass --allow-volatile-redis to accept that";
  if (info.aof_enabled !== "1") {
    throw refuse(`Redis does not persist, so a restart would lose tasks. Set appendonly yes, ${accept}.`);
  }
  const fsync = await readSetting(redis, "appendfsync");
  if (fsync !== "always") {
    const state = fsync === undefined ? "will not say its appendfsync setting" : `has appendfsync ${fsync}`;
    throw refuse(`Redis ${state}, so a power cut could lose acknowledged tasks. Set it to always, ${accept}.`);
  }
}

/** Refuses to start where nothing could be acknowledged. */
export async function checkReplicas(redis: Redis, wanted: number): Promise<void> {
  const online = wanted > 0 ? ((await redis.info("replication")).match(/state=online/g)?.length ?? 0) : 0;
  if (online >= wanted) return;
  throw new FleetError(
    "BAD_CONFIGURATION",
    `Redis has ${online} replicas online, and taskfleet waits for ${wanted} before it acknowledges anything. ` +
      `Bring one up, or pass --wait-replicas ${online} to accept that a failover can lose the last writes.`,
  );
}

/** Through a plain URL, only the namespaces that happen to lie on that node would work. */
export async function refuseClusterNode(redis: Redis): Promise<void> {
  if ((await readInfo(redis, "cluster")).cluster_enabled !== "1") return;
  throw new FleetError("BAD_CONFIGURATION", "This Redis is a node of a cluster. Use redis+cluster://HOST:PORT.");
}

/** Hosted services often forbid CONFIG. */
async function readSetting(redis: Redis, name: string): Promise<string | undefined> {
  const reply = await redis.config("GET", name).catch(() => []);
  return (reply as string[])[1];
}
