import { CronExpressionParser } from "cron-parser";
import type { CatchUp } from "../../proto/gen/index.js";
import { FleetError, messageOf, quote } from "../errors.js";

export interface Timetable {
  cron: string;
  timeZone: string;
}

/** Under CATCH_UP_NONE, a tick that is later than this is dropped. */
const ON_TIME_MS = 60_000;

function expression({ cron, timeZone }: Timetable, atMs: number) {
  // The seed makes a hashed field ("H") the same in every gateway.
  return CronExpressionParser.parse(cron, { currentDate: atMs, tz: timeZone, hashSeed: cron });
}

export function nextTick(timetable: Timetable, afterMs: number): number {
  return expression(timetable, afterMs).next().getTime();
}

/** Refuses a bad expression or zone, and an expression that never comes true. */
export function checkTimetable({ cron, timeZone }: Timetable, nowMs: number): void {
  try {
    new Intl.DateTimeFormat("en", { timeZone });
  } catch {
    throw new FleetError(
      "INVALID_ARGUMENT",
      `${quote(timeZone)} is not a time zone. Use a name such as "Europe/Paris".`,
    );
  }
  try {
    // The parser would fill in missing fields, and take "" for every minute.
    if (cron.length > 256 || !/^(@\w+|\S+(\s+\S+){4,5})$/.test(cron)) throw new Error("it needs five fields, or six");
    nextTick({ cron, timeZone }, nowMs);
  } catch (error) {
    throw new FleetError("INVALID_ARGUMENT", `The cron expression ${quote(cron)} is invalid: ${messageOf(error)}.`);
  }
}

/** For a schedule whose tick `dueMs` has come: which tick to fire, if any, and which is due after it. */
export function decideTick(
  timetable: Timetable,
  catchUp: CatchUp | undefined,
  dueMs: number,
  nowMs: number,
): { tickMs?: number; nextMs: number } {
  const following = nextTick(timetable, dueMs);
  if (catchUp === "CATCH_UP_ALL") return { tickMs: dueMs, nextMs: following };
  const secondAfterNow = (Math.floor(nowMs / 1000) + 1) * 1000;
  const tickMs =
    following > nowMs ? dueMs : Math.max(following, expression(timetable, secondAfterNow).prev().getTime());
  const nextMs = following > nowMs ? following : nextTick(timetable, nowMs);
  return catchUp === "CATCH_UP_NONE" && nowMs - tickMs > ON_TIME_MS ? { nextMs } : { tickMs, nextMs };
}
