-- Chores that are due at a time.

local TIMERS = PREFIX .. "timers"

-- The gateways look at the timers at least twice in this time, so they need no notice of a later one.
local NOTICE_MS = 1000

local announced
Script.eachCall(function() announced = NOW + NOTICE_MS end)

function Timers.set(dueAt, kind, argument)
  redis.call("ZADD", TIMERS, dueAt, kind .. ":" .. argument)
  if dueAt < announced then
    announced = dueAt
    Notices.broadcast("timer", dueAt - NOW)
  end
end

function Timers.clear(kind, argument)
  redis.call("ZREM", TIMERS, kind .. ":" .. argument)
end

--- Turns due timers into chores.
function Timers.fire()
  local due = redis.call("ZRANGEBYSCORE", TIMERS, "-inf", NOW, "LIMIT", 0, 1000)
  Script.callInSlices("ZREM", TIMERS, due)
  for _, timer in ipairs(due) do Chores.add(string.match(timer, "^(%a+):(.*)$")) end
end

--- The arguments of those timers of this kind that are among the next few due by then.
function Timers.dueBy(time, kind)
  local arguments = {}
  for _, timer in ipairs(redis.call("ZRANGEBYSCORE", TIMERS, "-inf", time, "LIMIT", 0, 2000)) do
    arguments[#arguments + 1] = string.match(timer, "^" .. kind .. ":(.*)$")
  end
  return arguments
end

--- Milliseconds until the next is due, or nil.
function Timers.untilNext()
  local dueAt = tonumber(redis.call("ZRANGE", TIMERS, 0, 0, "WITHSCORES")[2])
  return dueAt and math.max(0, dueAt - NOW)
end
