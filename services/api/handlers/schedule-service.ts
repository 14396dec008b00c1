import { FleetError } from "../../../core/errors.js";
import { checkLimit, LIMITS } from "../../../core/limits.js";
import { checkName } from "../../../core/names.js";
import { flowExtra } from "../../../core/tasks/flow.js";
import { decodeValue, sizeOf } from "../../../core/values/codec.js";
import { fromLiteral, toLiteral } from "../../../core/values/wire.js";
import type { Overlap, PutScheduleRequest, PutScheduleResponse, Schedule, Value } from "../../../proto/gen/index.js";
import { redisNow } from "../../store/clock.js";
import { definitionOf, packDefinition, readSchedules, type ScheduleRecord } from "../../store/schedules.js";
import type { CallContext } from "../namespace.js";
import type { Handlers } from "./handler.js";

export const scheduleService: Handlers<"ScheduleService"> = {
  PutSchedule: { role: "submit", unary: putSchedule },
  DeleteSchedule: {
    role: "submit",
    async unary({ namespace }, { name }) {
      const { existed } = await namespace.store.run("put-schedule", { name: checkName(name, "A schedule's name") });
      return { existed };
    },
  },
  ListSchedules: {
    role: "read",
    unary: async ({ namespace }) => ({ schedules: (await readSchedules(namespace.store)).map(toSchedule) }),
  },
};

async function putSchedule(
  { namespace }: CallContext,
  { schedule = {} }: PutScheduleRequest,
): Promise<PutScheduleResponse> {
  const { checkTimetable, nextTick } = await import("../../../core/tasks/ticks.js");
  const { function: functionName = "", options, catchUp } = schedule;
  const name = checkName(schedule.name, "A schedule's name");
  const timetable = { cron: schedule.cron?.trim() ?? "", timeZone: schedule.timeZone || "UTC" };
  const now = await redisNow(namespace.store);
  checkTimetable(timetable, now);
  const resolved = (await namespace.catalog.refresh()).resolve(functionName, 0, options);
  flowExtra(resolved.options, resolved.profile.limits);
  const overlap = overlapOf(schedule);
  const args = checkArguments(schedule.args ?? []);
  const definition = packDefinition({ name, ...timetable, function: functionName, args, options, overlap, catchUp });
  checkLimit(definition.length, 2 * LIMITS.inlineBytes, "Bytes in a schedule");
  const next = nextTick(timetable, now);
  const input = { name, definition, timetable: JSON.stringify(timetable), overlap, next, most: LIMITS.schedules };
  const reply = await namespace.store.run("put-schedule", input);
  if (reply.full) checkLimit(LIMITS.schedules + 1, LIMITS.schedules, "Schedules in one namespace");
  return { nextTickMs: reply.next };
}

function overlapOf({ overlap, catchUp }: Schedule): Overlap {
  if (typeof overlap === "string" && overlap !== "OVERLAP_UNSPECIFIED") return overlap;
  return catchUp === "CATCH_UP_ALL" ? "OVERLAP_QUEUE" : "OVERLAP_SKIP";
}

function checkArguments(args: readonly Value[]): Value[] {
  let bytes = 0;
  return args.map((arg, position) => {
    const literal = fromLiteral(arg);
    if (!literal || arg.slots?.length || arg.holds?.length) {
      throw new FleetError(
        "INVALID_ARGUMENT",
        `Argument ${position} of a schedule must be a plain value: objects expire.`,
      );
    }
    bytes += sizeOf(literal);
    checkLimit(bytes, LIMITS.inlineBytes, "Bytes of arguments in a schedule");
    decodeValue(literal, () => undefined);
    return toLiteral(literal);
  });
}

function toSchedule(record: ScheduleRecord): Schedule {
  const { next: nextTickMs, lastTick: lastTickMs, lastTask: lastTaskId, lastFailure, skipped } = record;
  return { ...definitionOf(record), options: undefined, nextTickMs, lastTickMs, lastTaskId, lastFailure, skipped };
}
