import { FleetError, hasReason } from "../../core/errors.js";
import { hashId, type TaskId } from "../../core/ids.js";
import { type CallContext, type Namespace, openNamespace } from "../api/namespace.js";
import type { PreparedTask } from "../api/submission/prepare.js";
import { submit } from "../api/submission/submit.js";
import { definitionOf, type ScheduleRecord } from "../store/schedules.js";
import type { Loop } from "./loop.js";

/** Another gateway may die between deciding a tick and recording its task. */
const LONGEST_SLEEP_MS = 1000;

/** Fires the ticks of schedules. A tick is first decided, once, and then submitted by whichever gateways see that. */
export const cron: Loop = async ({ store, bell, signal }) => {
  signal.addEventListener("abort", await store.overhear("schedules", { message: () => bell.ring() }));
  let namespace: Namespace | undefined;
  return async () => {
    const { now, schedules, nextAt = Number.POSITIVE_INFINITY } = await store.run("due-schedules", {});
    let sleepMs = Math.min(nextAt - now, LONGEST_SLEEP_MS);
    for (const record of schedules) {
      namespace ??= await openNamespace(store);
      if (record.firing === undefined) await decide(namespace, record, now);
      else if (!(await fire({ namespace, signal }, record, record.firing))) sleepMs = LONGEST_SLEEP_MS;
    }
    return sleepMs;
  };
};

async function decide({ store }: Namespace, record: ScheduleRecord, nowMs: number): Promise<void> {
  // The parser takes 30 ms to load, and most fleets have no schedule.
  const { decideTick } = await import("../../core/tasks/ticks.js");
  const { cron: expression = "", timeZone = "", catchUp } = definitionOf(record);
  const { tickMs, nextMs } = decideTick({ cron: expression, timeZone }, catchUp, record.next, nowMs);
  await store.run("tick", { name: record.name, due: record.next, tick: tickMs, next: nextMs });
}

/** Returns false if the tick must wait for room in the store. */
async function fire(context: CallContext, record: ScheduleRecord, tickMs: number): Promise<boolean> {
  const { store } = context.namespace;
  const { name } = record;
  const { function: functionName, args, options } = definitionOf(record);
  const label = `${name.slice(0, 200)} ${new Date(tickMs).toISOString()}`;
  const task = {
    function: functionName,
    args,
    options: { ...options, name: options?.name ?? label },
    counter: tickMs / 1000,
  };
  try {
    const order = { parent: hashId<TaskId>(`schedule:${name}`), tasks: [task], atomic: true, tickMs };
    const { record: recorded } = (await submit(context, order)).tasks[0] as PreparedTask;
    await store.run("tick", { name, fired: tickMs, task: recorded.id });
  } catch (error) {
    if (hasReason(error, "STORE_FULL", "UNAVAILABLE")) return false;
    if (!(error instanceof FleetError) || error.reason === "INTERNAL") throw error;
    store.log.warn({ schedule: name, reason: error.reason }, `a tick was refused: ${error.message}`);
    await store.run("tick", { name, fired: tickMs, failure: { reason: error.reason, message: error.message } });
  }
  return true;
}
