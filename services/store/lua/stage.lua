-- Stores one part of a large batch where nothing sees it, or seals the batch: from then on all of it will be recorded,
-- by chores. Parts that are never sealed expire. Safe to repeat.
-- Input: batch, and either position and part, or parts (their count), profiles and fence.

local parts = PREFIX .. "staged:" .. INPUT.batch

if INPUT.part then
  redis.call("HSET", parts, INPUT.position, cmsgpack.pack(INPUT.part))
  redis.call("PEXPIRE", parts, 10 * 60 * 1000)
  return Script.answer("ok")
end

if redis.call("PTTL", parts) < 0 then return Script.answer("ok") end
if INPUT.fence and not Claims.fenced(INPUT.fence) then return Script.answer("stale") end
if redis.call("HLEN", parts) ~= INPUT.parts then return Script.answer("expired") end
if not Deployments.serve(INPUT.profiles) then return Script.answer("outdated") end
redis.call("PERSIST", parts)
Chores.add("unstage", INPUT.batch, 0)
return Script.finish("ok")
