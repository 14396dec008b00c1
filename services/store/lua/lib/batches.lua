-- Cuts a batch from a queue's lanes, at the moment that a node can take it.

-- A batch is about this much work: long enough to pay for its round trips, short enough that nobody notices waiting.
local BATCH_US = 25000
-- Less work than this is not split between CPUs, and no more than RUN_AHEAD_US of dependants is taken with it.
local INDIVISIBLE_US = 1000
-- Redis gives out batches one at a time. Among many CPUs, small ones would be over before the last CPU had one.
local INDIVISIBLE_US_PER_CPU = 100
local RUN_AHEAD_US = 5000
-- Other lanes fill a batch only up to this, since the results before theirs are sent with them.
local MIXED_US = 5000
local MAX_TASKS = 500
local MAX_WITH_DEPENDANTS = 1000
-- What a batch's specs and references may weigh, in bytes.
local MAX_BYTES = 1024 * 1024
local REFERENCE_BYTES = 300

--- By function: `us` and `bytes`, its typical duration and result size, and `direct`, whether its last results were
--- small and came without waiting for other tasks.
Batches.measures = Column.packed("measures")

--- Takes the mean of a batch that a node ran.
function Batches.measure(sample)
  local old = Batches.measures:get(sample.name) or sample
  Batches.measures:set(sample.name, {
    -- A geometric mean follows a change by orders of magnitude within a few batches, in either direction.
    us = math.max(1, math.floor(math.sqrt(old.us * sample.us))),
    bytes = math.floor((old.bytes + sample.bytes) / 2),
    direct = sample.direct,
  })
end

--- The function's measure, if its tasks may share a batch.
local function batchable(profile)
  return profile.crashRetries ~= 0 and not profile.actor and Batches.measures:get(profile["function"])
end

--- Whether such tasks run in turn on one task's demand. Fractions of a CPU, and actors, each hold their own.
function Batches.isSerial(profile)
  return (profile.demand.cpu or 0) >= UNIT and not profile.actor
end

--- How many tasks of this profile make a full batch.
function Batches.sizeFor(profile)
  local measure = Batches.measures:get(profile["function"])
  return measure and math.max(1, math.min(MAX_TASKS, math.floor(BATCH_US / measure.us))) or 1
end

--- Adds the task, unless that would make the batch too heavy.
function Batches.add(batch, row)
  local rows, bytes = batch.rows, batch.bytes + row.size + row.refs * REFERENCE_BYTES
  if #rows > 0 and bytes > MAX_BYTES then return false end
  rows[#rows + 1], batch.bytes, row.wait = row, bytes, WAIT.NOTHING
  return true
end

local function joins(batch, profile)
  return profile.queue == batch.profile.queue and profile.pool == batch.profile.pool and batchable(profile)
end

local function fill(batch, lane)
  local queue = lane.queue
  local cpus = queue.cpus or queue.node and Nodes.cpusOf(queue.node) or Nodes.countCpus()
  local share = math.ceil(queue.ready / math.max(1, cpus * UNIT / lane.profile.demand.cpu))
  local indivisibleUs = math.max(INDIVISIBLE_US, cpus * INDIVISIBLE_US_PER_CPU)
  repeat
    local us, before = batchable(lane.profile).us, #batch.rows
    local fair = math.max(share - before, math.floor((indivisibleUs - batch.us) / us))
    local count = math.min(MAX_TASKS - before, math.floor(((before > 0 and MIXED_US or BATCH_US) - batch.us) / us), fair)
    if count < 1 and before > 0 then return end
    Lanes.take(lane, math.max(1, count), batch)
    batch.us = batch.us + (#batch.rows - before) * us
    if #batch.rows == before or queue.ready == 0 then return end
    lane = Lanes.next(queue, function(other) return not other.alone and joins(batch, other.profile) end)
  until not lane
end

--- Adds the dependants whose every missing dependency is in the batch. The executor runs them next, on results that it
--- has in hand, and they commit in order: a chain or a stencil of quick tasks then costs one round trip for hundreds.
local function runAhead(batch)
  local rows, met, us, position = batch.rows, {}, 0, 1
  while position <= #rows do
    local keys = {}
    for i = position, #rows do
      local row = rows[i]
      if row.waiters ~= "" and batchable(Profiles.get(row.profile)).direct then
        for _, key in ipairs(Dependencies.firstWaiters(row)) do keys[#keys + 1] = key end
      end
    end
    position = #rows + 1
    Rows.preload(keys)
    Script.spend(#keys / 4)
    for _, key in ipairs(keys) do
      met[key] = (met[key] or 0) + 1
      local row = Rows.get(key)
      local plain = row and row.wait == WAIT.ARGUMENTS and row.missing == met[key] and Batches.mayRunAhead(row)
      local measure = plain and joins(batch, Profiles.get(row.profile))
      if measure and us + measure.us <= RUN_AHEAD_US then
        if #rows == MAX_WITH_DEPENDANTS or not Batches.add(batch, row) then return end
        us, batch.us = us + measure.us, batch.us + measure.us
        row.readyAt = NOW
        Script.spend(1)
      end
    end
  end
end

--- Whether nothing but its arguments stands between the task and a shared queue. The executor can tell that an argument
--- is there, but not that a task which it is only ordered after has succeeded.
function Batches.mayRunAhead(row)
  -- The node reads that many inputs before it starts the batch, and would wait for ever for those that are in it.
  if row.inputs > Claims.INPUTS_PER_TASK then return false end
  local extra = row.extra
  if row.refs > row.inputs or extra.home or extra.spread or extra.alone or extra.cacheKey then return false end
  if extra.revived then return false end
  return not (extra.notBefore or extra.deadline or extra.limitKey or Throttles.apply(Profiles.get(row.profile)))
end

--- A batch that is not serial has as many tasks as there is `room` for.
function Batches.cut(lane, room)
  local profile = lane.profile
  local serial = Batches.isSerial(profile)
  local batch = { rows = {}, bytes = 0, us = 0, profile = profile, serial = serial, alone = lane.alone }
  if not serial then
    Lanes.take(lane, math.min(room, MAX_TASKS), batch)
  elseif lane.alone or not batchable(profile) then
    Lanes.take(lane, 1, batch)
  else
    fill(batch, lane)
  end
  if #batch.rows > 0 then lane.queue.batch, lane.queue.since = #batch.rows, NOW end
  if batch.us > 0 then runAhead(batch) end
  return batch
end
