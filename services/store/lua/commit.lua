-- Takes a node's outcomes and its new offer. Safe to repeat: an outcome counts only while its attempt holds the task.
-- Input: report, outcomes, closed (tokens of claims that are wholly reported), samples.
-- An outcome has `key`, `token`, and one of: `values` (with `holds`); `failure` (with `retryInMs`); `failure` and
-- `blame`, for a crash; or nothing, for a task that never started.
-- Replies "dead" to a node that has lost its lease.

local function rejectBlobs(outcome)
  for _, text in ipairs(outcome.values or {}) do Blobs.reject(text) end
end

local outcomes, node = INPUT.outcomes, INPUT.report.node
if not Nodes.report(INPUT.report) then
  for _, outcome in ipairs(outcomes) do rejectBlobs(outcome) end
  return Script.answer("dead")
end

local keys, linked, related = {}, {}, {}
for i, outcome in ipairs(outcomes) do keys[i] = outcome.key end
Rows.preload(keys)
for _, key in ipairs(keys) do
  local row = Rows.get(key)
  if row and row.refs > 0 then linked[#linked + 1] = key end
  if row and row.waiters ~= "" then
    for _, waiter in ipairs(Dependencies.firstWaiters(row)) do related[#related + 1] = waiter end
  end
end
Rows.needs:preload(linked)
Rows.preload(related)

local function adoptable(texts)
  for i = 1, #texts do
    if not Blobs.isAdoptable(texts[i]) then return false end
  end
  return true
end

for _, outcome in ipairs(outcomes) do
  local row = Rows.get(outcome.key)
  if not Claims.holds(row, node, outcome.token) then
    rejectBlobs(outcome)
  elseif row.missing > 0 or not (outcome.values or outcome.failure) then
    -- With a dependency still missing, it ran ahead on a result that was not committed.
    rejectBlobs(outcome)
    Attempts.handBack(row)
  else
    row.startedAt = math.max(row.startedAt, NOW - (outcome.ageMs or NOW))
    if outcome.blame then
      Attempts.crash(row, outcome.failure, outcome.blame)
    elseif outcome.failure then
      Attempts.fail(row, outcome.failure, outcome.retryInMs)
    elseif adoptable(outcome.values) then
      Tasks.complete(row, outcome.values, outcome.holds)
    else
      rejectBlobs(outcome)
      Attempts.crash(row, Tasks.failureText(row, "TASK_CRASHED", "took too long to commit its result"), "blameless")
    end
  end
end
Script.spend(#outcomes)

Claims.close(node, INPUT.closed)
for _, sample in ipairs(INPUT.samples) do Batches.measure(sample) end
return Script.finish("ok")
