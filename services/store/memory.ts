import type { Redis } from "ioredis";
import { readInfo } from "./connection.js";

/** Shares of Redis's ceiling at which taskfleet acts. What lies above the last is left for running work. */
export const PRESSURE = {
  trimHistory: 0.5,
  spillResults: 0.6,
  refuseClients: 0.75,
  refuseChildren: 0.88,
  bypassTickets: 0.95,
} as const;

const STALE_MS = 250;
const STALE_BYTES = 1024 * 1024;

/** How full one Redis server is. Without a `maxmemory`, the ceiling is half of its machine's memory. */
export class MemoryGauge {
  usedBytes = 0;
  ceilingBytes = Number.POSITIVE_INFINITY;
  private readAt = Number.NEGATIVE_INFINITY;
  private writtenBytes = 0;
  private reading: Promise<void> | undefined;

  constructor(private readonly redis: Redis) {}

  /** The share in use, for a caller about to write `bytes`. It waits for Redis only if the last reading may mislead. */
  async share(bytes: number): Promise<number> {
    this.writtenBytes += bytes;
    if (this.writtenBytes > STALE_BYTES) await this.refresh();
    else if (performance.now() - this.readAt > STALE_MS) {
      const reading = this.refresh();
      if (this.usedBytes > this.ceilingBytes * PRESSURE.trimHistory) await reading;
    }
    return this.usedBytes / this.ceilingBytes;
  }

  /** Never rejects: a failed reading leaves the last one. */
  refresh(): Promise<void> {
    this.writtenBytes = 0;
    this.reading ??= readInfo(this.redis, "memory")
      .then((info) => {
        this.usedBytes = Number(info.used_memory) - Number(info.mem_not_counted_for_evict ?? 0);
        this.ceilingBytes = Number(info.maxmemory) || Number(info.total_system_memory) / 2 || Number.POSITIVE_INFINITY;
        this.readAt = performance.now();
      })
      .catch(() => {})
      .finally(() => {
        this.reading = undefined;
      });
    return this.reading;
  }
}
