-- Takes a node's outcomes and its new offer. Safe to repeat: an outcome counts only while its attempt holds the task.
-- Input: report, outcomes, closed (tokens of claims that are wholly reported), samples.
-- An outcome has `key`, `token`, and one of: `values` (with `holds`); `failure` (with `retryInMs`); `failure` and
-- `blame`, for a crash; `asleep`, for an actor that was unloaded; or nothing, for a task that never started.
-- `logs` (with `progress`) and `underway` end nothing. The last says that a task has run long enough for its rate limits to count from now.
-- A call to a durable actor also has `state` (with `stateHolds`), which commits with it or not at all.
-- Replies "dead" to a node that has lost its lease.

local function rejectBlobs(outcome)
  for _, text in ipairs(outcome.values or {}) do Blobs.reject(text) end
  if outcome.state then Blobs.reject(outcome.state) end
end

local outcomes, node = INPUT.outcomes, INPUT.report.node
if not Nodes.report(INPUT.report) then
  for _, outcome in ipairs(outcomes) do rejectBlobs(outcome) end
  return Script.answer("dead")
end

local keys, linked, related = {}, {}, {}
for i = 1, #outcomes do keys[i] = outcomes[i].key end
local rows = Rows.column:read(keys)
for i = 1, #keys do
  local row = rows[i]
  if row and row.refs > 0 then linked[#linked + 1] = row.key end
  if row and row.waiters ~= "" then
    for _, waiter in ipairs(Dependencies.firstWaiters(row)) do related[#related + 1] = waiter end
  end
end
Rows.needs:preload(linked)
Rows.preload(related)
local pinned = {}
for _, key in ipairs(linked) do
  if Rows.get(key).refs <= Dependencies.FEW then Dependencies.collect(Rows.needs:get(key), pinned) end
end
Objects.preload(pinned)

local function adoptable(outcome)
  local texts = outcome.values
  for i = 1, texts and #texts or 0 do
    if not Blobs.isAdoptable(texts[i]) then return false end
  end
  return not outcome.state or Blobs.isAdoptable(outcome.state)
end

for i = 1, #outcomes do
  local outcome, row = outcomes[i], rows[i]
  if not Claims.holds(row, node, outcome.token) then
    rejectBlobs(outcome)
  elseif outcome.logs then
    Outputs.note(row, outcome.logs, outcome.progress)
  elseif outcome.underway then
    if row.extra.metered then Throttles.meter(row) end
  elseif outcome.asleep then
    Actors.sleep(row)
  elseif row.missing > 0 or not (outcome.values or outcome.failure) then
    -- With a dependency still missing, it ran ahead on a result that was not committed.
    rejectBlobs(outcome)
    Attempts.handBack(row)
  else
    row.startedAt = math.max(row.startedAt, NOW - (outcome.ageMs or NOW))
    if outcome.blame then
      Attempts.crash(row, outcome.failure, outcome.blame)
    elseif row.extra.actor and not Actors.isCurrent(row) then
      rejectBlobs(outcome)
      Attempts.crash(row, Tasks.failureText(row, "TASK_CRASHED", "ran on an actor that has since died"), "blameless")
    elseif not adoptable(outcome) then
      rejectBlobs(outcome)
      Attempts.crash(row, Tasks.failureText(row, "TASK_CRASHED", "took too long to commit its result"), "blameless")
      -- The actor has gone on from a state that was not stored, so it starts again from the one that was.
      if outcome.state then Actors.restart(Rows.get(row.extra.actor)) end
    else
      if outcome.state then Actors.saveState(Rows.get(row.extra.actor), outcome.state, outcome.stateHolds) end
      if outcome.failure then
        Attempts.fail(row, outcome.failure, outcome.retryInMs, outcome.toldToWait)
      else
        Tasks.complete(row, outcome.values, outcome.holds)
      end
    end
  end
end
Script.spend(#outcomes)

Claims.close(node, INPUT.closed)
for _, sample in ipairs(INPUT.samples) do Batches.measure(sample) end
return Script.finish("ok")
