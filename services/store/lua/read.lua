-- Reads objects, and has the subscriber told about those that are not ready. Safe to repeat.
-- Input: ids, subscriber, values (false to learn only whether they are ready).
-- Replies, for each: its stored text, or "pending", "ready", "unknown" or "gone", each after a "?".
-- The reply stops short when it has grown large.

local REPLY_BYTES = 4 * 1024 * 1024

Objects.preload(INPUT.ids)
local replies, wanted, fields, bytes = {}, {}, {}, 0
for i, id in ipairs(INPUT.ids) do
  local row, index = Objects.find(id)
  if not row then
    replies[i] = "?unknown"
  elseif row.keep == Rows.KEEP.DROPPED then
    replies[i] = "?gone"
  elseif not Rows.hasEnded(row) then
    Notices.watch(row, INPUT.subscriber)
    replies[i] = "?pending"
  elseif not INPUT.values then
    replies[i] = "?ready"
  else
    bytes = bytes + (row.state == DONE and Objects.weight(row) / Objects.count(row) or 8000)
    replies[i], wanted[#wanted + 1] = "", { i, row, index }
    Objects.want(row, index, fields)
    if bytes > REPLY_BYTES then break end
  end
end
Objects.values:preload(fields)
for _, object in ipairs(wanted) do replies[object[1]] = Objects.text(object[2], object[3]) end
Column.flushAll()
return Script.answer(replies)
