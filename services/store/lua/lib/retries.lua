-- Failed and cancelled tasks that are run again on request. One request is an order, named by its time in µs, and it
-- revives a task once at most. It reaches further by chores: to the heirs of a task, which are those that inherited its
-- failure, and from a task that was named to its failed dependencies and children.
--
-- A revived task may still be among its dependencies' waiters from before, so it does not count its wakes. It waits
-- for one dependency at a time, and looks again whenever it is woken.
--
-- A row's extra: revived (the order), pulls, checked (dependencies known to be done), awaited, returned, heirs.

local KEEP = Rows.KEEP
local STEP = 300
local MOVES_KEPT_MS = 7 * 24 * 3600 * 1000

local function heirsOf(row)
  return PREFIX .. "heirs:" .. row.key
end

local function movesOf(order)
  return string.format("%sretry-moves:%d", PREFIX, order)
end

function Retries.addHeir(origin, row)
  redis.call("RPUSH", heirsOf(origin), row.key)
  Rows.setExtra(origin, "heirs", true)
end

function Retries.forgetHeirs(row)
  redis.call("UNLINK", heirsOf(row))
end

--- Has the order move tasks to other profiles: `moves` has [old ID, new ID, new text].
function Retries.planMoves(order, moves)
  for _, move in ipairs(moves) do redis.call("HSET", movesOf(order), move[1], move[2] .. move[3]) end
  redis.call("PEXPIRE", movesOf(order), MOVES_KEPT_MS)
end

local plannedMoves
Script.eachCall(function() plannedMoves = {} end)

local function moveProfile(row, order)
  local plan = movesOf(order) .. row.profile
  if plannedMoves[plan] == nil then plannedMoves[plan] = redis.call("HGET", movesOf(order), row.profile) end
  local move = plannedMoves[plan]
  local id, text = move and string.sub(move, 1, Profiles.ID_LENGTH), move and string.sub(move, Profiles.ID_LENGTH + 1)
  if not move or not Deployments.serve({ [id] = text }) or Members.refuses(Profiles.ensure(id, text)) then return end
  Profiles.count(row.profile, row.state)
  Profiles.count(id, nil, row.state)
  row.profile = id
end

--- A dropped result that was small enough to stay for people to look at serves a retry too.
local function hasValue(row)
  return row and (row.keep ~= KEEP.DROPPED or row.state > DONE or row.size > 0)
end

--- Why the order cannot revive the row, if it cannot.
function Retries.obstacle(row, order)
  if row.state <= DONE then return "not-failed" end
  if (row.extra.revived or 0) >= order then return "not-failed" end
  if row.extra.life or row.extra.actor then return "actor" end
  if Members.refuses(Profiles.get(row.profile)) then return "group" end
  if row.extra.lacking or (row.extra.returned and row.keep == KEEP.DROPPED) then return "arguments" end
  if row.refs > 0 then return end
  local needs = Rows.needs:get(row.key) or ""
  local ids = Script.split(needs, Objects.ID_LENGTH, 1, math.min(#needs / Objects.ID_LENGTH, STEP))
  Script.spend(#ids)
  for _, id in ipairs(ids) do
    if not hasValue((Objects.find(id))) then return "arguments" end
  end
end

--- A task that may run only once, and has, runs again only for an order that names it.
function Retries.mustBeNamed(row)
  return row.attempts > 0 and not row.extra.returned and Profiles.get(row.profile).crashRetries == 0
end

function Retries.revive(row, order, pulls)
  Attempts.rememberLast(row)
  Objects.values:set(Objects.failureField(row), false)
  local returned = row.extra.returned
  if not returned then moveProfile(row, order) end
  for _, name in ipairs({ "failures", "crashes", "deadline", "cacheKey", "returned", "checked" }) do
    Rows.setExtra(row, name, nil)
  end
  if row.attempts > 0 then Rows.setExtra(row, "notBefore", nil) end
  Rows.setExtra(row, "revived", order)
  Rows.setExtra(row, "pulls", pulls or nil)
  if row.keep > KEEP.RELEASED then row.keep = KEEP.RETAINED end
  if not returned then row.size, row.node = #row.spec + redis.call("HSTRLEN", Rows.specs.key, row.key), "" end
  row.endedAt, row.missing = 0, 1
  Tasks.move(row, WAITING, returned and WAIT.RETURNED_REF or WAIT.ARGUMENTS)
  Dependencies.keepUnwoken(row)
  if row.extra.group then Members.enrol(row) end
  Script.spend(8)
  Chores.add("relink", row.key)
  if row.extra.heirs then Chores.add("heirs", row.key) end
end

--- Revives a failed row if the order that revived `other`, its dependant or its parent, reaches it. Returns whether it did.
function Retries.pull(row, other)
  local order = other.extra.pulls and other.extra.revived
  if not order or row.endedAt * 1000 > order or Retries.obstacle(row, order) or Retries.mustBeNamed(row) then
    return false
  end
  Retries.revive(row, order, true)
  return true
end

--- Revives a failed row if the task that it inherited from has been revived since.
function Retries.catchUp(row)
  local origin = Objects.namedOrigin(row)
  local order = origin and origin.extra.revived
  if not order or (origin.state > DONE and origin.endedAt <= row.endedAt) then return end
  if not Retries.obstacle(row, order) then Retries.revive(row, order) end
end

function Chores.kinds.heirs(key)
  local origin = Rows.get(key)
  if not origin or origin.state > DONE then return end
  local keys = redis.call("LPOP", heirsOf(origin), STEP) or {}
  Rows.preload(keys)
  Script.spend(#keys)
  for _, heirKey in ipairs(keys) do
    local heir = Rows.get(heirKey)
    if heir and heir.state > DONE then Retries.catchUp(heir) end
  end
  if #keys == STEP then Chores.add("heirs", key) else Rows.setExtra(origin, "heirs", nil) end
end

local function nextIds(needs, done, total)
  local ids = Script.split(needs, Objects.ID_LENGTH, done + 1, math.min(total, done + STEP))
  Objects.preload(ids)
  Script.spend(#ids)
  return ids
end

local function pinMore(row, needs, total)
  for _, id in ipairs(nextIds(needs, row.refs, total)) do
    local dependency = Objects.find(id)
    if not hasValue(dependency) or dependency == row then
      return Tasks.fail(row, Tasks.failureText(row, "OBJECT_EXPIRED", "refers to object " .. id .. ", which was freed"))
    end
    if dependency.keep == KEEP.DROPPED and dependency.state == DONE then dependency.keep = KEEP.RELEASED end
    if dependency.keep == KEEP.DROPPED and not Retries.pull(dependency, row) then Retries.catchUp(dependency) end
    if dependency.keep == KEEP.DROPPED then return Dependencies.inherit(row, dependency) end
    Retention.pin(dependency)
    row.refs = row.refs + 1
  end
  Rows.save(row)
  Chores.add("relink", row.key)
end

--- Every failed dependency is revived or inherited from before any is waited for, so that they run side by side.
local function reviveMore(row, needs, awaited)
  local checked = row.extra.checked or 0
  for _, id in ipairs(nextIds(needs, checked, awaited)) do
    local dependency = Objects.find(id)
    if dependency.state > DONE and not Retries.pull(dependency, row) then Retries.catchUp(dependency) end
    if dependency.state > DONE then return Dependencies.inherit(row, dependency) end
  end
  Rows.setExtra(row, "checked", math.min(awaited, checked + STEP))
  Chores.add("relink", row.key)
end

--- Takes a revived task a step towards being ready. Safe to repeat.
function Chores.kinds.relink(key)
  local row = Rows.get(key)
  if not row or row.missing == 0 or Rows.hasEnded(row) then return end
  local needs = Rows.needs:get(key) or ""
  local total = #needs / Objects.ID_LENGTH
  local awaited = row.wait == WAIT.RETURNED_REF and total or row.extra.awaited or row.inputs
  if row.refs < total then return pinMore(row, needs, total) end
  -- `checked` goes over the dependencies twice.
  local checked = (row.extra.checked or 0) - awaited
  if checked < 0 then return reviveMore(row, needs, awaited) end
  local last = math.min(awaited, checked + STEP)
  while checked < last do
    local dependency = Objects.find(string.sub(needs, checked * Objects.ID_LENGTH + 1, (checked + 1) * Objects.ID_LENGTH))
    if dependency.state > DONE then Retries.catchUp(dependency) end
    if dependency.state > DONE then return Dependencies.inherit(row, dependency) end
    Script.spend(1)
    if dependency.state ~= DONE then
      Rows.setExtra(row, "checked", awaited + checked)
      return Dependencies.addWaiter(dependency, row)
    end
    checked = checked + 1
  end
  Rows.setExtra(row, "checked", checked < awaited and awaited + checked or nil)
  if checked < awaited then Chores.add("relink", key) else Dependencies.countDown(row) end
end
