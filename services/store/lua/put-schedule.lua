-- Creates, replaces or, with no definition, deletes a schedule. Safe to repeat.
-- Input: name, definition, timetable, overlap, next, most (schedules). Replies { existed, next }, or { full }.

local schedule = Schedules.records:get(INPUT.name)
local existed = schedule ~= false
if not INPUT.definition then
  Schedules.records:set(INPUT.name, false)
  redis.call("ZREM", Schedules.AGENDA, INPUT.name)
  return Script.finish({ existed = existed })
end

if not existed and redis.call("ZCARD", Schedules.AGENDA) >= INPUT.most then return Script.answer({ full = true }) end
schedule = schedule or { name = INPUT.name, skipped = 0 }
if schedule.timetable ~= INPUT.timetable then schedule.next = math.max(INPUT.next, (schedule.lastTick or 0) + 1000) end
schedule.definition, schedule.timetable, schedule.overlap = INPUT.definition, INPUT.timetable, INPUT.overlap
Schedules.save(schedule)
Notices.broadcast("schedules", true)
return Script.finish({ existed = existed, next = schedule.next })
