-- Cron schedules. A gateway works out the times; the scripts make sure that each tick is fired once.
--
--   name, definition (opaque), timetable, overlap
--   next       the tick that is due next
--   firing     a tick that has been decided and whose task may not be recorded yet
--   lastTick, lastTask, lastFailure, skipped

Schedules.records = Column.packed("schedules")
--- By the time at which each needs a gateway's attention.
Schedules.AGENDA = PREFIX .. "schedule-agenda"

function Schedules.save(schedule, lookAt)
  Schedules.records:set(schedule.name, schedule)
  redis.call("ZADD", Schedules.AGENDA, lookAt or (schedule.firing and 0 or schedule.next), schedule.name)
end
