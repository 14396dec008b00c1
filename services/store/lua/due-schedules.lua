-- Reads the schedules that need attention now. Changes nothing.
-- Replies { now, schedules, nextAt }.

local schedules = {}
for i, name in ipairs(redis.call("ZRANGEBYSCORE", Schedules.AGENDA, "-inf", NOW, "LIMIT", 0, 20)) do
  schedules[i] = Schedules.records:get(name)
end
local nextAt = tonumber(redis.call("ZRANGE", Schedules.AGENDA, 0, 0, "WITHSCORES")[2])
return Script.answer({ now = NOW, schedules = schedules, nextAt = nextAt })
