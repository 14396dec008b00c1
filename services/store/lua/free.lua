-- Releases objects. A task's returns go together, when all are released. Safe to repeat.
-- Input: ids, fence (of a running task, which lets go of its own children). Replies "ok" or "stale".

if INPUT.fence and not Claims.fenced(INPUT.fence) then return Script.answer("stale") end

Objects.preload(INPUT.ids)
for _, id in ipairs(INPUT.ids) do
  local row, index = Objects.find(id)
  local count = row and Objects.count(row)
  if row and count > 1 and row.keep == Rows.KEEP.RETAINED then
    -- One letter for each return: "x" once it is released.
    local freed = row.extra.freed or string.rep("-", count)
    freed = string.sub(freed, 1, index) .. "x" .. string.sub(freed, index + 2)
    Rows.setExtra(row, "freed", string.find(freed, "-", 1, true) and freed or nil)
  end
  if row and not row.extra.freed then
    Retention.release(row, Rows.KEEP.RELEASED)
    if INPUT.fence then Children.disown(row) end
  end
end
if INPUT.fence then Children.forget(INPUT.fence.key, 2 * #INPUT.ids) end
return Script.finish("ok")
