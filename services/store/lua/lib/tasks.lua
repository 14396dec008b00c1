-- A task's moves from state to state.

local NO_EXTRA = Rows.NO_EXTRA

function Tasks.move(row, state, wait)
  local from = row.state
  if state ~= from then
    if bit.band(LEGAL_MOVES[from], state) == 0 then
      error("task " .. Rows.id(row) .. " cannot move from state " .. from .. " to " .. state)
    end
    if from == RUNNING and row.extra ~= NO_EXTRA then
      if row.extra.actor then Actors.landed(row) end
      Throttles.release(row)
    end
    Profiles.count(row.profile, from, state)
    Index.move(row, from, state)
    row.state = state
    Events.record(row)
  end
  row.wait = wait or WAIT.NOTHING
  Rows.save(row)
end

--- For a task whose dependencies are done. `urgent` puts it before the others of its lane.
function Tasks.ready(row, urgent)
  local extra = row.extra
  if extra.actor then return Actors.ready(row) end
  if extra.notBefore and extra.notBefore > NOW then
    Tasks.move(row, WAITING, WAIT.TIME)
    return Timers.set(extra.notBefore, "start", row.key)
  end
  if extra.cacheKey and Cache.serve(row) then return end
  row.readyAt = NOW
  if extra.gate then return Chores.add("open", row.key) end
  if (extra.heavy or extra.spread) and not urgent and Routing.defer(row) then return end
  Lanes.push(row, urgent or extra.urgent)
end

function Chores.kinds.start(key)
  local row = Rows.get(key)
  if row and row.state == WAITING and (row.wait == WAIT.TIME or row.wait == WAIT.CACHE) then Tasks.ready(row) end
end

--- Ends a gate. It is a chore so that a long chain of gates is bounded work too.
function Chores.kinds.open(key)
  local row = Rows.get(key)
  if row and not Rows.hasEnded(row) then Tasks.complete(row, { "jnull" }) end
end

--- Ends a task whose values or failure are stored.
function Tasks.finish(row, state)
  if row.wait == WAIT.TIME then Timers.clear("start", row.key) end
  if row.extra.deadline then Timers.clear("deadline", row.key) end
  if state ~= DONE and row.wait == WAIT.RETURNED_REF then Rows.setExtra(row, "returned", true) end
  Tasks.move(row, state)
  Totals.add(row, Totals.OF_STATE[state])
  row.endedAt = NOW
  local extra = row.extra
  if extra ~= NO_EXTRA then
    if extra.cacheKey then Cache.settle(row) end
    if extra.life or extra.actor then Actors.settle(row) end
    if extra.parent then Children.settle(row) end
    if extra.group then Members.settle(row) end
    if extra.owner then Owners.settle(row) end
  end
  if row.refs > 0 then Dependencies.settle(row) end
  if row.waiters ~= "" then Dependencies.wakeWaiters(row) end
  if row.watchers ~= "" then Notices.ended(row) end
  if row.keep ~= Rows.KEEP.RETAINED then Retention.check(row) end
end

function Tasks.failureText(row, reason, predicate)
  local id = Rows.id(row)
  local message = "Task " .. Profiles.get(row.profile)["function"] .. " (" .. id .. ") " .. predicate .. "."
  return "e" .. cjson.encode({ reason = reason, message = message, taskId = id })
end

--- Ends a task as FAILED, or as `state`. An attempt that may still be running must be revoked first.
function Tasks.fail(row, failure, state)
  Objects.values:set(Objects.failureField(row), failure)
  Tasks.finish(row, state or FAILED)
end

--- Ends a task from outside its attempt.
function Tasks.abort(row, failure, state)
  if row.state == RUNNING then Nodes.revoke(row) end
  Tasks.fail(row, failure, state)
end

function Tasks.cancel(row, predicate)
  Tasks.abort(row, Tasks.failureText(row, "TASK_CANCELLED", predicate), CANCELLED)
end

--- Commits a task's values. Those that stand for other objects keep it WAITING until these are done.
function Tasks.complete(row, texts, holds)
  local size, targets = 0, nil
  for i = 1, #texts do
    local text = texts[i]
    Objects.store(row, i - 1, text)
    if Blobs.adopt(text) then Routing.stored(row, text) end
    size = size + #text
    local target = Objects.forwardTarget(text)
    if target then
      targets = targets or {}
      targets[#targets + 1] = target
    end
  end
  row.size = size
  if holds then Retention.holdAll(row, holds) end
  if not targets then return Tasks.finish(row, DONE) end
  if row.refs > 0 then Dependencies.release(row) end
  Tasks.move(row, WAITING, WAIT.RETURNED_REF)
  row.inputs = 0
  Dependencies.link(row, table.concat(targets), #targets)
end

--- Points each returned Ref at the object that has the bytes, so that a read takes one hop, and ends the task.
function Chores.kinds.resolve(key)
  local row = Rows.get(key)
  if not row or row.wait ~= WAIT.RETURNED_REF then return end
  local held = {}
  for index = 0, Objects.count(row) - 1 do
    local target = Objects.forwardTarget(Objects.stored(row, index))
    if target then
      local targetRow, targetIndex = Objects.find(target)
      target = Objects.forwardTarget(Objects.stored(targetRow, targetIndex)) or target
      Objects.store(row, index, "f" .. target)
      row.size = math.min(row.size + Objects.weight(targetRow), 2 ^ 31)
      if targetRow.extra.large then Rows.setExtra(row, "large", true) end
      held[#held + 1] = target
    end
  end
  Retention.holdAll(row, table.concat(held))
  Tasks.finish(row, DONE)
end
