import { Packr } from "msgpackr";
import type { Failure, Overlap, Schedule } from "../../proto/gen/index.js";
import { redisNow } from "./clock.js";
import type { NamespaceStore } from "./namespace-store.js";
import { packer } from "./packing.js";
import { readPacked } from "./queries.js";

/** A schedule as lua/lib/schedules.lua keeps it. */
export interface ScheduleRecord {
  name: string;
  definition: string;
  overlap: Overlap;
  next: number;
  firing?: number;
  lastTick?: number;
  lastTask?: string;
  lastFailure?: Failure;
  skipped: number;
}

// No script reads a definition, so it may have bytes and absent fields.
const definitions = new Packr({ useRecords: false, int64AsType: "number" });

export function packDefinition(schedule: Schedule): string {
  return definitions.pack(schedule).toString("base64");
}

export function definitionOf(record: ScheduleRecord): Schedule {
  return definitions.unpack(Buffer.from(record.definition, "base64")) as Schedule;
}

/** Ordered by name. */
export async function readSchedules(store: NamespaceStore): Promise<ScheduleRecord[]> {
  const records = await readPacked<ScheduleRecord>(store, "schedules");
  return [...records.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** The first schedules whose next tick is due within `aheadMs`. */
export async function schedulesDueWithin(store: NamespaceStore, aheadMs: number): Promise<ScheduleRecord[]> {
  const dueBy = (await redisNow(store)) + aheadMs;
  const names = await store.redis.zrangebyscore(store.key("schedule-agenda"), "-inf", dueBy, "LIMIT", 0, 200);
  const records = names.length > 0 ? await store.redis.hmgetBuffer(store.key("schedules"), ...names) : [];
  return records.flatMap((data) => (data ? [packer.unpack(data) as ScheduleRecord] : []));
}
