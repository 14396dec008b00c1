-- Reads one page of the live groups, or of those that wait for a place. Changes nothing.
-- Input: waiting, after. Replies { groups, next, losses, now }.

local groups, after = Groups.page(INPUT.waiting and Groups.WAITING or Groups.LIVE, INPUT.after)
local losses = tonumber(redis.call("GET", Groups.LOSSES)) or 0
return Script.answer({ groups = groups, next = after, losses = losses, now = NOW })
