-- Applies the plans for waiting groups that still hold. Safe to repeat.
-- Input: plans, losses (as it was when they were made). Replies false if they are all void.

if (tonumber(redis.call("GET", Groups.LOSSES)) or 0) ~= INPUT.losses then return Script.answer(false) end
for _, plan in ipairs(INPUT.plans) do Groups.place(plan) end
return Script.finish(true)
