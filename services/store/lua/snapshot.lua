-- Reads the states of the named tasks, or of one page of the task table, in the form of the event log. Changes nothing.
-- Input: keys, or cursor. Replies { cursor, changes }.

local rows, cursor = {}, "0"
if INPUT.keys then
  Rows.preload(INPUT.keys)
  for _, key in ipairs(INPUT.keys) do rows[#rows + 1] = Rows.get(key) or nil end
else
  local page = redis.call("HSCAN", Rows.column.key, INPUT.cursor, "COUNT", 1000)
  rows, cursor = Rows.column:absorb(page[2]), page[1]
end

local changes = {}
for _, row in ipairs(rows) do
  if row.head ~= "" then changes[#changes + 1] = Events.describe(row) end
end
return Script.answer({ cursor = cursor, changes = changes })
