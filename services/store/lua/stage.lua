-- Stores one part of a large batch where nothing sees it, or seals the batch: from then on all of it will be recorded,
-- by chores. Parts that are never sealed expire. Safe to repeat.
-- Input: batch, and either position and part, or parts (their count), profiles and fence.

local LIFE_MS = 10 * 60 * 1000
local parts, sealed = PREFIX .. "staged:" .. INPUT.batch, PREFIX .. "sealed:" .. INPUT.batch

if INPUT.part then
  redis.call("HSET", parts, INPUT.position, cmsgpack.pack(INPUT.part))
  redis.call("PEXPIRE", parts, LIFE_MS)
  return Script.answer("ok")
end

-- The parts are gone both when they have expired and when they have been recorded.
if redis.call("EXISTS", sealed) == 1 then return Script.answer("ok") end
if INPUT.fence and not Claims.fenced(INPUT.fence) then return Script.answer("stale") end
if redis.call("HLEN", parts) ~= INPUT.parts then return Script.answer("expired") end
if not Deployments.serve(INPUT.profiles) then return Script.answer("outdated") end
redis.call("PERSIST", parts)
redis.call("SET", sealed, 1, "PX", LIFE_MS)
Chores.add("unstage", INPUT.batch, 0)
return Script.finish("ok")
