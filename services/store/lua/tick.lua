-- Moves a schedule past a tick, by its overlap policy; or notes that a tick's task is recorded. Safe to repeat, and safe
-- from several gateways: only the first to name the tick that is due has any effect.
-- Input: name, and either due, tick (if one is to fire) and next; or fired, with task or failure.

-- How often a tick that is queued behind a running task looks again.
local QUEUE_MS = 250

local schedule = Schedules.records:get(INPUT.name)
if not schedule then return Script.answer("ok") end

if INPUT.fired then
  if schedule.firing ~= INPUT.fired then return Script.answer("ok") end
  schedule.firing, schedule.lastTick = nil, INPUT.fired
  schedule.lastTask, schedule.lastFailure = INPUT.task, INPUT.failure
  Schedules.save(schedule)
  return Script.finish("ok")
end

if schedule.firing or schedule.next ~= INPUT.due then return Script.answer("ok") end
local previous = INPUT.tick and schedule.lastTask and Rows.get(string.sub(schedule.lastTask, 9))
local overlap = previous and not Rows.hasEnded(previous) and schedule.overlap
if overlap == "OVERLAP_QUEUE" then
  redis.call("ZADD", Schedules.AGENDA, NOW + QUEUE_MS, schedule.name)
  return Script.answer("ok")
end
if overlap == "OVERLAP_REPLACE" then Tasks.cancel(previous, "was replaced by the next tick of its schedule") end
if overlap == "OVERLAP_SKIP" then schedule.skipped = schedule.skipped + 1 else schedule.firing = INPUT.tick end
schedule.next = INPUT.next
Schedules.save(schedule)
return Script.finish("ok")
