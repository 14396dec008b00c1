-- The opt-in cache. A task that is served from it resolves to the results of the task that did the work.

-- By the hash of function, version and arguments: the row that is computing it, or has.
local entries = Column.new("cache")

--- For a task that is about to become ready. Returns false if it has to run.
function Cache.serve(row)
  local extra = row.extra
  local owner = entries:get(extra.cacheKey)
  owner = owner and Rows.get(owner)
  if owner and owner ~= row then
    if not Rows.hasEnded(owner) then
      -- Not a dependency: if the owner fails or is cancelled, this task runs itself.
      Tasks.move(row, WAITING, WAIT.CACHE)
      Dependencies.addWaiter(owner, row)
      return true
    end
    if NOW - owner.endedAt <= extra.cacheMs then
      local texts = {}
      for index = 1, Objects.count(row) do texts[index] = "f" .. Objects.returnId(owner, index - 1) end
      Rows.setExtra(row, "cacheKey", nil)
      Tasks.complete(row, texts)
      return true
    end
  end
  entries:set(extra.cacheKey, row.key)
  return false
end

--- For a task with a cache key that has just ended.
function Cache.settle(row)
  if entries:get(row.extra.cacheKey) ~= row.key then return end
  if row.state ~= DONE then return entries:set(row.extra.cacheKey, false) end
  Retention.pin(row)
  Timers.set(NOW + row.extra.cacheMs, "uncache", row.key)
end

function Chores.kinds.uncache(key)
  local row = Rows.get(key)
  if entries:get(row.extra.cacheKey) == key then entries:set(row.extra.cacheKey, false) end
  Retention.unpin(row)
end
