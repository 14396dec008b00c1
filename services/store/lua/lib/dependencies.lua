-- Edges between tasks: each task counts what it misses, and each row knows who waits for it.

-- How many references one step links, and how many waiters one step wakes.
Dependencies.STEP = 1000
-- So many are unpinned at once, while their rows are in hand, and not as a chore.
Dependencies.FEW = 4

local INLINE_WAITERS = 8 * Rows.KEY_LENGTH

local function listOf(row)
  return PREFIX .. "waiters:" .. row.key
end

local function hasList(row)
  return string.sub(row.waiters, -1) == "+"
end

function Dependencies.addWaiter(row, waiter)
  if #row.waiters < INLINE_WAITERS and #row.waiters % Rows.KEY_LENGTH == 0 then
    row.waiters = row.waiters .. waiter.key
  else
    if not hasList(row) then row.waiters = row.waiters .. "+" end
    redis.call("RPUSH", listOf(row), waiter.key)
  end
  Rows.save(row)
end

--- For a row that is revived, perhaps before all its waiters were woken: they go on waiting.
function Dependencies.keepUnwoken(row)
  if redis.call("EXISTS", listOf(row)) == 1 then row.waiters = "+" end
end

--- The keys of the first few rows that wait for this one.
function Dependencies.firstWaiters(row)
  return Script.split(row.waiters, Rows.KEY_LENGTH)
end

--- A task that ends early stays among its dependencies' waiters. Call this before its key is used again.
function Dependencies.removeWaiter(key, needs)
  local ids = Script.split(needs, Objects.ID_LENGTH)
  Objects.preload(ids)
  Script.spend(#ids)
  for _, id in ipairs(ids) do
    local row = Objects.find(id)
    if row and not Rows.hasEnded(row) then
      row.waiters = string.gsub(row.waiters, key, string.rep("-", Rows.KEY_LENGTH))
      if hasList(row) then redis.call("LREM", listOf(row), 0, key) end
      Rows.save(row)
    end
  end
end

--- The references that the first step links.
function Dependencies.firstStep(needs)
  return Script.split(needs, Objects.ID_LENGTH, 1, math.min(#needs / Objects.ID_LENGTH, Dependencies.STEP))
end

--- Adds those to a list, for `Objects.preload`.
function Dependencies.collect(needs, all)
  local ids, length = Dependencies.firstStep(needs), #all
  for i = 1, #ids do all[length + i] = ids[i] end
end

local function countDown(row)
  row.missing = row.missing - 1
  Rows.save(row)
  if row.missing > 0 or row.state ~= WAITING then return end
  if row.wait == WAIT.RETURNED_REF then Chores.add("resolve", row.key) else Tasks.ready(row) end
end

Dependencies.countDown = countDown

local function linkStep(row, needs, awaited)
  local total = #needs / Objects.ID_LENGTH
  local ids = Script.split(needs, Objects.ID_LENGTH, row.refs + 1, math.min(total, row.refs + Dependencies.STEP))
  if #ids > 4 then Objects.preload(ids) end
  Script.spend(#ids)
  for i = 1, #ids do
    local id = ids[i]
    local dependency = Objects.find(id)
    if not dependency or dependency == row or dependency.keep == Rows.KEEP.DROPPED then
      local reason = dependency and dependency ~= row and "OBJECT_EXPIRED" or "UNKNOWN_REFERENCE"
      return Tasks.fail(row, Tasks.failureText(row, reason, "refers to object " .. id .. ", which cannot have a value"))
    end
    Retention.pin(dependency)
    row.refs = row.refs + 1
    if dependency.extra.large then Rows.setExtra(row, "heavy", true) end
    if row.refs <= awaited and dependency.state ~= DONE then
      row.missing = row.missing + 1
      if Rows.hasEnded(dependency) then
        Chores.add("inherit", row.key, dependency.key)
      else
        Dependencies.addWaiter(dependency, row)
      end
    end
  end
  Rows.save(row)
  if row.refs < total then Chores.add("link", row.key, awaited) else countDown(row) end
end

--- Pins the objects in `needs` for a WAITING task, and makes it wait for the first `awaited` of them.
function Dependencies.link(row, needs, awaited)
  Rows.needs:set(row.key, needs)
  -- One more than is missing, until the last step, so that it cannot start half linked.
  row.missing = 1
  if row.extra.revived then return Chores.add("relink", row.key) end
  if awaited ~= row.inputs and row.wait == WAIT.ARGUMENTS then Rows.setExtra(row, "awaited", awaited) end
  linkStep(row, needs, awaited)
end

function Chores.kinds.link(key, awaited)
  local row = Rows.get(key)
  if row and not Rows.hasEnded(row) and not row.extra.revived then linkStep(row, Rows.needs:get(key), awaited) end
end

function Dependencies.unpin(row)
  local pinned = string.sub(Rows.needs:get(row.key), 1, row.refs * Objects.ID_LENGTH)
  if row.refs <= Dependencies.FEW then Chores.kinds.unpin(pinned) else Retention.unpinLater(pinned) end
  row.refs = 0
end

--- For a task that will never run again.
function Dependencies.release(row)
  Dependencies.unpin(row)
  Rows.needs:set(row.key, false)
end

--- For a task that has just ended. One that failed keeps its arguments for a retry, until it is dropped itself.
function Dependencies.settle(row)
  if row.state == DONE or row.extra.actor or row.extra.life then return Dependencies.release(row) end
  -- What it returned may depend on it, and then neither would ever be dropped.
  if row.extra.returned then Dependencies.unpin(row) end
end

local function wake(row, keys)
  Script.spend(#keys)
  for i = 1, #keys do
    local key = keys[i]
    local waiter = Rows.get(key)
    if waiter and not Rows.hasEnded(waiter) then
      if waiter.extra.revived then
        Chores.add("relink", key)
      elseif waiter.wait == WAIT.CACHE then
        Chores.add("start", key)
      elseif row.state ~= DONE then
        Chores.add("inherit", key, row.key)
      elseif waiter.missing > 0 then
        -- It ran ahead of this task, but on the result of another attempt than the one that was committed.
        if waiter.state == RUNNING and (waiter.token ~= row.token or waiter.node ~= row.node) then
          Nodes.revoke(waiter)
          Attempts.handBack(waiter)
        end
        if row.extra.large then Rows.setExtra(waiter, "heavy", true) end
        countDown(waiter)
      end
    end
  end
end

--- For a row that has just ended.
function Dependencies.wakeWaiters(row)
  local keys = Dependencies.firstWaiters(row)
  if hasList(row) then Chores.add("wake", row.key) end
  row.waiters = ""
  wake(row, keys)
end

function Chores.kinds.wake(key)
  local row = Rows.get(key)
  if not row then return redis.call("UNLINK", listOf({ key = key })) end
  if not Rows.hasEnded(row) then return end
  local keys = redis.call("LPOP", listOf(row), Dependencies.STEP) or {}
  Rows.preload(keys)
  wake(row, keys)
  if #keys == Dependencies.STEP then Chores.add("wake", key) end
end

--- Ends a task with a pointer to the task where its dependency's failure began.
function Dependencies.inherit(row, dependency)
  local origin = Objects.origin(dependency) or dependency
  Retention.holdAll(row, Objects.returnId(origin, 0))
  Retries.addHeir(origin, row)
  Tasks.abort(row, "d" .. origin.key, dependency.state)
end

--- The dependency may have been revived since this chore was added.
function Chores.kinds.inherit(key, dependencyKey)
  local row, dependency = Rows.get(key), Rows.get(dependencyKey)
  if not row or Rows.hasEnded(row) then return end
  if row.extra.revived then return Chores.add("relink", key) end
  if dependency.state > DONE then Retries.catchUp(dependency) end
  if dependency.state > DONE then return Dependencies.inherit(row, dependency) end
  if dependency.state == DONE then wake(dependency, { key }) else Dependencies.addWaiter(dependency, row) end
end
