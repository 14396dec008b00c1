-- Reads whole rows of the task table. Changes nothing.
-- Input: keys. Replies, for each, the row with its `spec`, `profileText`, `history`, `failure` and `blockers`, or false.

local MAX_BLOCKERS = 10

--- Some unfinished rows that hold this one up: its dependencies, or the children of a running task.
local function blockersOf(row)
  local others, blockers = {}, {}
  if row.wait == WAIT.ORDER then
    others[1] = Rows.get(Actors.firstHeld(row) or "")
  elseif row.extra.actor and row.wait == WAIT.TURN then
    others[1] = Rows.get(row.extra.actor)
  elseif row.state == RUNNING and row.extra.parent then
    for i, key in ipairs(Children.latest(row, 1000)) do others[i] = Rows.get(key) end
  elseif row.missing > 0 and row.refs > 0 then
    -- The last, because dependencies tend to finish in order.
    local ids = Script.split(Rows.needs:get(row.key), Objects.ID_LENGTH, math.max(1, row.refs - 1999), row.refs)
    Objects.preload(ids)
    for i, id in ipairs(ids) do others[i] = Objects.find(id) end
  end
  for _, other in ipairs(others) do
    if other and not Rows.hasEnded(other) and #blockers < MAX_BLOCKERS then blockers[#blockers + 1] = Rows.id(other) end
  end
  return blockers
end

local described = {}
Rows.preload(INPUT.keys)
for i, key in ipairs(INPUT.keys) do
  local row = Rows.get(key)
  local throttle = row and row.wait == WAIT.TURN and Throttles.blocker(row, Profiles.get(row.profile))
  described[i] = row and {
    row = row,
    spec = Rows.specOf(row),
    profileText = Profiles.get(row.profile).text,
    history = row.extra.history and Attempts.history:get(key) or {},
    failure = row.state > DONE and Objects.failure(row) or nil,
    preview = Retention.isSmall(row) and Objects.text(row, 0) or nil,
    blockers = Rows.hasEnded(row) and {} or blockersOf(row),
    throttle = throttle and Throttles.describe(throttle) or nil,
    group = row.wait == WAIT.TURN and row.extra.group and Groups.records:get(row.extra.group) or nil,
    now = NOW,
  }
end
return Script.answer(described)
