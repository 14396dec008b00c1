-- Checks and records what one caller submits.
--
-- A submission has `tasks`, `puts`, `profiles` (text by ID), `atomic`, and `fence` if a running task makes it.
-- A task has `id`, `profile` and `spec`, and may have: `needs`, `inputs` and `awaited` (see Rows.needs); `owns`, its large
-- arguments as [ID, text]; `extra`; `watched`; `transient`; `label`, to search by.
-- A put has `id`, `text`, and may have `holds`.

local KEEP = Rows.KEEP
local NONE = {}

local function hasValue(row)
  return row and row.keep ~= KEEP.DROPPED
end

--- `planned` has the earlier tasks of the submission by their keys, and `true` for the IDs that were found good.
local function checkNeeds(task, planned)
  local ids = Dependencies.firstStep(task.needs)
  for i = 1, #ids do
    local id = ids[i]
    if not planned[id] then
      local earlier = planned[string.sub(id, 9)]
      local index = earlier and Objects.indexOf(string.sub(earlier.id, 1, 8), id)
      if not (index and index >= 0 and index < Profiles.get(earlier.profile).returns) then
        local row = Objects.find(id)
        if not hasValue(row) then return row and "expired" or "unknown", id end
      end
      planned[id] = true
    end
  end
end

--- Reads the rows that the tasks refer to, all at once.
local function preloadNeeds(tasks)
  local all = {}
  for i = 1, #tasks do
    if tasks[i].needs then Dependencies.collect(tasks[i].needs, all) end
  end
  Objects.preload(all)
end

--- Returns nothing for a task to record, else "duplicate" or the word for its refusal, with the ID at fault.
local function checkTask(task, key, planned, parent)
  local row = Rows.get(key)
  -- A retried parent runs again a child that an earlier attempt freed.
  if planned[key] or (row and (hasValue(row) or not parent or row.extra.key)) then return "duplicate" end
  local keyHash = task.extra and task.extra.key
  local holder = keyHash and (planned[keyHash] or Retention.keys:get(keyHash))
  if holder then return "key-taken" end
  if Members.refuses(Profiles.get(task.profile)) then return "group" end
  if task.extra and task.extra.actor and not hasValue(Rows.get(task.extra.actor)) then return "no-actor" end
  local name = task.extra and task.extra.name
  local namesake = name and (planned["name:" .. name] or Rows.get(Actors.names:get(name) or ""))
  if namesake then
    local sameClass = Profiles.get(namesake.profile)["function"] == Profiles.get(task.profile)["function"]
    return "name-taken", sameClass and (namesake.id or Rows.id(namesake)) or nil
  end
  for _, owned in ipairs(task.owns or NONE) do
    if not hasValue(Rows.get(owned[1])) and not planned[owned[1]] and not Blobs.isAdoptable(owned[2]) then
      return "upload-gone"
    end
    planned[owned[1]] = true
  end
  if task.needs then
    local word, id = checkNeeds(task, planned)
    if word then return word, id end
  end
  planned[key] = task
  if keyHash then planned[keyHash] = task end
  if name then planned["name:" .. name] = task end
end

local function own(row, owns)
  local ids = {}
  for i, owned in ipairs(owns) do
    if hasValue(Rows.get(owned[1])) then
      Blobs.reject(owned[2])
    else
      Objects.put(owned[1], owned[2]).keep = KEEP.RELEASED
    end
    ids[i] = owned[1]
  end
  Retention.holdAll(row, table.concat(ids))
end

local function create(task, key)
  local old = Rows.get(key)
  if old then Retention.erase(old) end
  if old and old.missing > 0 and task.needs then Dependencies.removeWaiter(key, task.needs) end
  local row = Rows.create(key, string.sub(task.id, 1, 8), task.profile, WAITING, #task.spec, task.extra)
  Rows.setSpec(row, task.spec)
  Profiles.count(task.profile, nil, WAITING)
  Index.add(row, task)
  Totals.add(row, "submitted")
  Events.record(row)
  return row
end

local function record(task, key, subscriber)
  local row = create(task, key)
  if task.watched then row.watchers = subscriber end
  if task.transient then row.keep = KEEP.RELEASED end
  if Profiles.get(task.profile).group then Members.enrol(row) end
  if task.owns then own(row, task.owns) end
  local extra = task.extra
  if extra then
    if extra.staged then row.pins = row.pins + 1 end
    if extra.key then Retention.keys:set(extra.key, key) end
    Deadlines.set(row)
    if extra.life then Actors.register(row) end
    if extra.actor then Actors.admit(row, (task.awaited or 0) > 0) end
  end
  if task.needs then
    row.inputs, row.wait = task.inputs, WAIT.ARGUMENTS
    Dependencies.link(row, task.needs, task.awaited)
  else
    Tasks.ready(row)
  end
  return row
end

local function applyPut(put, made, parent)
  local row = Rows.get(put.id)
  if hasValue(row) then
    if not Objects.isSame(Objects.values:get(put.id), put.text) then return "taken" end
    return Blobs.reject(put.text)
  end
  if row and not parent then return Blobs.reject(put.text) end
  if not Blobs.isAdoptable(put.text) then return "upload-gone" end
  row = Objects.put(put.id, put.text)
  if put.holds then Retention.holdAll(row, put.holds) end
  made[#made + 1] = row
end

--- `mode` is "check" to write nothing, or "force" for part of a batch that was accepted as a whole.
--- Returns { stale } or { tasks, puts }: for each task or put that was not recorded, [position, word, ID].
function Submissions.apply(submission, mode)
  local parent = submission.fence and Claims.fenced(submission.fence)
  if submission.fence and not parent and mode ~= "force" then return { stale = true } end
  local tasks, puts, keys = submission.tasks, submission.puts, {}
  for id, text in pairs(submission.profiles) do Profiles.ensure(id, text) end
  for i, task in ipairs(tasks) do keys[i] = string.sub(task.id, 9) end
  for i, put in ipairs(puts) do keys[#tasks + i] = put.id end
  Rows.preload(keys)
  preloadNeeds(tasks)

  local verdict, planned, refused = { tasks = {}, puts = {} }, {}, false
  for i, task in ipairs(tasks) do
    local word, id = checkTask(task, keys[i], planned, parent)
    if word then
      verdict.tasks[#verdict.tasks + 1], task.word = { i - 1, word, id }, word
      refused = refused or word ~= "duplicate"
    end
  end
  if mode == "check" or (refused and submission.atomic and mode ~= "force") then return verdict end

  -- Redis never rolls a script back, so every refusal of a task sits above this line.
  local made = {}
  for i, task in ipairs(tasks) do
    if task.word == "duplicate" then
      for _, owned in ipairs(task.owns or NONE) do Blobs.reject(owned[2]) end
      if parent and parent.extra.pulls and Retries.pull(Rows.get(keys[i]), parent) then made[#made + 1] = Rows.get(keys[i]) end
    elseif not task.word then
      made[#made + 1] = record(task, keys[i], submission.subscriber or INPUT.subscriber)
    elseif mode == "force" then
      -- What it named was there when the batch was checked. It fails, as its dependants then do.
      local row = create({ id = task.id, profile = task.profile, spec = task.spec, extra = { lacking = true } }, keys[i])
      local reason = ({ ["key-taken"] = "ALREADY_EXISTS", group = "GROUP_REMOVED" })[task.word] or "OBJECT_EXPIRED"
      Tasks.fail(row, Tasks.failureText(row, reason, "lost its key, group or an argument while its batch was recorded"))
    end
  end
  for i, put in ipairs(puts) do
    local word = applyPut(put, made, parent)
    if word then verdict.puts[#verdict.puts + 1] = { i - 1, word, put.id } end
  end
  if parent then Children.adopt(parent, made) end
  Script.spend(#made)
  return verdict
end

--- Records one part of a batch that was too large for one script (`stage.lua`), and goes on to the next.
function Chores.kinds.unstage(batch, position)
  local parts = PREFIX .. "staged:" .. batch
  local packed = redis.call("HGET", parts, position)
  if not packed then return end
  redis.call("HDEL", parts, position)
  local part = cmsgpack.unpack(packed)
  if part.unpin then
    -- Transient tasks were pinned until all that may need them were recorded.
    Rows.preload(part.unpin)
    for _, key in ipairs(part.unpin) do
      local row = Rows.get(key)
      if row and row.extra.staged then
        Rows.setExtra(row, "staged", nil)
        Retention.unpin(row)
      end
    end
  else
    Submissions.apply(part, "force")
  end
  Script.budget = 0
  Chores.add("unstage", batch, position + 1)
end
