-- Reads a page of the throttles. Changes nothing.
-- Input: cursor. Replies { cursor, throttles }.

local page, throttles = redis.call("HSCAN", Throttles.records.key, INPUT.cursor, "COUNT", 500), {}
for i, throttle in ipairs(Throttles.records:absorb(page[2])) do throttles[i] = Throttles.describe(throttle) end
return Script.answer({ cursor = page[1], throttles = throttles })
