-- Reads what a task has given out. Changes nothing.
-- Input: key, and perhaps items { position, cuts } or logs (a position).
-- Replies false for an unknown task, else { id, ended, dropped, failure, progress } and a page of what was asked for.

local PAGE, PAGE_BYTES = 500, 1024 * 1024

local row = Rows.get(INPUT.key)
if not row then return Script.answer(false) end
local extra = row.extra
local reply = {
  id = Objects.returnId(row, 0),
  ended = Rows.hasEnded(row),
  dropped = row.keep == Rows.KEEP.DROPPED,
  failure = row.state > DONE and Objects.failure(row) or nil,
  progress = extra.progress,
}

if INPUT.items then
  -- A task that was served from the cache, or that only returned a Ref, has the items of the task that it stands for.
  local target = row.state == DONE and not extra.items and Objects.forwardTarget(Objects.stored(row, 0) or "")
  if target then row = Objects.find(target) end
  extra = row.extra
  local cuts, position = extra.cuts or {}, INPUT.items.position
  for i = 1, #cuts - INPUT.items.cuts do position = math.min(position, cuts[i]) end
  local items, bytes = {}, 0
  for _, id in ipairs(redis.call("LRANGE", Outputs.itemsOf(row.key), position, position + PAGE - 1)) do
    if bytes > PAGE_BYTES then break end
    items[#items + 1] = { id, Objects.values:get(id) }
    bytes = bytes + #items[#items][2]
  end
  reply.items, reply.position, reply.cuts = items, position, #cuts
  reply.more = position + #items < (extra.items or 0)
elseif INPUT.logs then
  local list, written = Outputs.logsOf(row.key), extra.logs or 0
  local first = written - redis.call("LLEN", list)
  reply.position = math.min(math.max(INPUT.logs, first), written)
  reply.logs = redis.call("LRANGE", list, reply.position - first, -1)
end
return Script.answer(reply)
