import fc from "fast-check";
import { expect, test } from "vitest";
import { checkTimetable, decideTick, nextTick } from "../../core/tasks/ticks.js";

const at = Date.parse;
const hourly = { cron: "0 * * * *", timeZone: "UTC" };

function ticks(timetable, from, count) {
  let last = at(from);
  return Array.from({ length: count }, () => new Date((last = nextTick(timetable, last))).toISOString().slice(0, 16));
}

test("a daily tick fires once on the days when the clocks change", () => {
  const nightly = { cron: "30 2 * * *", timeZone: "Europe/Paris" };
  expect(ticks(nightly, "2027-03-26T12:00Z", 3)).toEqual(["2027-03-27T01:30", "2027-03-28T01:30", "2027-03-29T00:30"]);
  expect(ticks(nightly, "2027-10-29T12:00Z", 3)).toEqual(["2027-10-30T00:30", "2027-10-31T00:30", "2027-11-01T01:30"]);
});

test("missed ticks are caught up by policy", () => {
  const [due, now] = [at("2027-01-01T01:00Z"), at("2027-01-01T04:30Z")];
  expect(decideTick(hourly, undefined, due, now)).toEqual({
    tickMs: at("2027-01-01T04:00Z"),
    nextMs: at("2027-01-01T05:00Z"),
  });
  expect(decideTick(hourly, "CATCH_UP_ALL", due, now)).toEqual({ tickMs: due, nextMs: at("2027-01-01T02:00Z") });
  expect(decideTick(hourly, "CATCH_UP_NONE", due, now)).toEqual({ nextMs: at("2027-01-01T05:00Z") });
  expect(decideTick(hourly, "CATCH_UP_NONE", due, due + 59_000).tickMs).toBe(due);
});

test("the latest tick is never in the future, and none lies between it and the next", () => {
  const timetables = fc.record({
    cron: fc.constantFrom("* * * * * *", "*/7 * * * *", "0 9 * * 1-5", "@daily"),
    timeZone: fc.constantFrom("UTC", "America/New_York", "Asia/Kolkata"),
  });
  const holds = (timetable, start, lateMs) => {
    const due = nextTick(timetable, at("2027-01-01") + start);
    const { tickMs, nextMs } = decideTick(timetable, undefined, due, due + lateMs);
    return due <= tickMs && tickMs <= due + lateMs && nextMs > due + lateMs && nextTick(timetable, tickMs) === nextMs;
  };
  fc.assert(fc.property(timetables, fc.nat(2 ** 31 - 1), fc.nat(1e9), holds), { seed: 7, numRuns: 60 });
});

test.each([
  ["", "UTC", "five fields"],
  ["* * *", "UTC", "five fields"],
  ["61 * * * *", "UTC", "61"],
  ["0 0 31 2 *", "UTC", "invalid"],
  ["0 0 * * *", "Mars/Olympus", "not a time zone"],
])("%j in %s is refused", (cron, timeZone, cause) => {
  expect(() => checkTimetable({ cron, timeZone }, at("2027-01-01"))).toThrow(cause);
});
