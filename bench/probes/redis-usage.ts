import { Redis } from "ioredis";
import type { BenchFleet } from "../fleet.js";

/** The CPU time that the fleet's Redis has used, in the kernel and out of it, and the memory that it holds. */
export async function redisUsage({ redisUrl }: BenchFleet): Promise<{ cpuUs: number; bytes: number }> {
  const redis = new Redis({ path: redisUrl.slice("unix://".length) });
  const info = await redis.info().finally(() => redis.disconnect());
  const field = (name: string) => Number(new RegExp(`^${name}:([\\d.]+)`, "m").exec(info)?.[1]);
  return {
    cpuUs: (field("used_cpu_sys") + field("used_cpu_user")) * 1e6,
    bytes: field("used_memory") - field("mem_not_counted_for_evict"),
  };
}
