import { checkOptionNames } from "../core/checks.js";
import { FleetError, quote } from "../core/errors.js";
import { encodeValue } from "../core/values/codec.js";
import { toLiteral } from "../core/values/wire.js";
import type { CatchUp, Overlap, Schedule } from "../proto/gen/index.js";
import { currentClient } from "./connect.js";
import type { RemoteFunction } from "./remote-function.js";
import type { Task } from "./task.js";

export type { Schedule as ScheduleInfo };

const OVERLAPS = ["skip", "queue", "replace", "allow"] as const;
const CATCH_UPS = ["latest", "all", "none"] as const;

export interface ScheduleOptions {
  /** Five fields, or six with seconds first, or a name such as "@daily". */
  cron: string;
  /** An IANA name. Default: UTC. */
  timeZone?: string;
  /** If the task of the tick before has not ended. Default "skip"; or "queue" when catching up on "all". */
  overlap?: (typeof OVERLAPS)[number];
  /** Which of the ticks that were missed to fire. Default "latest". */
  catchUp?: (typeof CATCH_UPS)[number];
}

function choose(value: string | undefined, choices: readonly string[], what: string): string {
  if (value === undefined) return "UNSPECIFIED";
  if (choices.includes(value)) return value.toUpperCase();
  throw new FleetError(
    "INVALID_ARGUMENT",
    `${what} must be one of ${choices.join(", ")}, not ${quote(String(value))}.`,
  );
}

/** Calls the function with these arguments at each tick. It replaces any schedule of this name. Returns the next tick. */
export async function schedule<Parameters extends readonly unknown[], Result, Returns extends number>(
  name: string,
  options: ScheduleOptions,
  // Without `Task` here, a result that is a Ref or a promise of one is inferred wrongly.
  target: Task<Parameters, Result, Returns> | RemoteFunction<Parameters, Result, Returns>,
  ...args: Parameters
): Promise<Date> {
  checkOptionNames(options, ["cron", "timeZone", "overlap", "catchUp"], "A schedule");
  const { cron, timeZone, overlap, catchUp } = options;
  const { call } = target;
  if (call.key || call.actorId) {
    throw new FleetError("INVALID_ARGUMENT", "A schedule takes a function with no key, and not an actor's method.");
  }
  const encoded = args.map((arg, position) => encodeValue(arg, `argument ${position}`, false));
  const definition: Schedule = {
    name,
    cron,
    timeZone,
    function: call.function,
    options: call.options,
    args: encoded.map(({ value, holds }) => ({ ...toLiteral(value), holds: [...holds] })),
    overlap: `OVERLAP_${choose(overlap, OVERLAPS, "overlap")}` as Overlap,
    catchUp: `CATCH_UP_${choose(catchUp, CATCH_UPS, "catchUp")}` as CatchUp,
  };
  const { nextTickMs = 0 } = await currentClient().transport.call("ScheduleService", "PutSchedule", {
    schedule: definition,
  });
  return new Date(nextTickMs);
}

/** Returns false if there was no such schedule. */
export async function unschedule(name: string): Promise<boolean> {
  return (await currentClient().transport.call("ScheduleService", "DeleteSchedule", { name })).existed ?? false;
}

export async function schedules(): Promise<Schedule[]> {
  return (await currentClient().transport.call("ScheduleService", "ListSchedules", {})).schedules ?? [];
}
