-- Keeps the event log running, and reads it after a position. Safe to repeat.
-- Input: epoch and position, or neither to start at the end. Replies { epoch, position, changes }, or { tooOld }.

-- How long the log runs on after its last reader, and so how long a cursor lasts.
local LINGER_MS = 5 * 60 * 1000

if redis.call("HSETNX", Events.WATCH, "epoch", NOW) == 1 then redis.call("UNLINK", Events.LOG) end
if redis.call("PTTL", Events.WATCH) < LINGER_MS - 10000 then
  redis.call("PEXPIRE", Events.WATCH, LINGER_MS)
  redis.call("PEXPIRE", Events.LOG, LINGER_MS)
end

local watch = redis.call("HMGET", Events.WATCH, "epoch", "count")
local epoch, count = tonumber(watch[1]), tonumber(watch[2]) or 0
local position = INPUT.position or count
local behind = count - position
if (INPUT.epoch or epoch) ~= epoch or behind < 0 or behind > redis.call("LLEN", Events.LOG) then
  return Script.answer({ tooOld = true })
end

local changes = behind > 0 and redis.call("LRANGE", Events.LOG, -behind, math.min(-1, -behind + 4999)) or {}
return Script.answer({ epoch = epoch, position = position + #changes, changes = changes })
