-- Erases the oldest released history, down to `keep` rows. A repeat erases no more than was asked.
-- Input: keep. Replies how many it took.

local count = math.min(1000, redis.call("LLEN", Retention.HISTORY) - INPUT.keep)
if count <= 0 then return Script.answer(0) end

local keys = redis.call("LPOP", Retention.HISTORY, count)
Rows.preload(keys)
for _, key in ipairs(keys) do
  local row = Rows.get(key)
  if row and row.keep == Rows.KEEP.DROPPED then Retention.erase(row) end
end
return Script.finish(count)
