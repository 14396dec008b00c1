-- Visits one page of the task table, and expires what ended longer ago than the retention. Safe to repeat.
-- Input: cursor, profileCursor, retentionMs. Replies with the next cursors, and the size of the table.

local page = redis.call("HSCAN", Rows.column.key, INPUT.cursor, "COUNT", 1000)
for _, row in ipairs(Rows.column:absorb(page[2])) do
  if Rows.hasEnded(row) and NOW - row.endedAt >= INPUT.retentionMs then
    if row.keep == Rows.KEEP.DROPPED then Retention.erase(row) else Retention.release(row, Rows.KEEP.EXPIRED) end
  end
end

local erased = 0
for _, key in ipairs(redis.call("LRANGE", Retention.HISTORY, 0, 1999)) do
  if Rows.get(key) then break end
  erased = erased + 1
end
if erased > 0 then redis.call("LTRIM", Retention.HISTORY, erased, -1) end

local profileCursor = Profiles.collect(INPUT.profileCursor)
Deployments.collect()
return Script.finish({ cursor = page[1], profileCursor = profileCursor, rows = redis.call("HLEN", Rows.column.key) })
