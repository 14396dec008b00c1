-- How long things stay. A row's values are dropped once it has ended, is released or expired, and nothing pins it.
-- A released row stays on as history, until it expires or memory runs short.

Retention.HISTORY = PREFIX .. "history"
--- By the hash of an idempotency key: the row that has it.
Retention.keys = Column.new("keys")

local KEEP = Rows.KEEP
local STEP = 1000
-- A dropped result up to this size stays with its history, for people to look at.
local PREVIEW_BYTES = 1024

-- The objects that a row's values, or its large arguments, refer to.
local holds = Column.new("holds")
local history
Script.eachCall(function() history = {} end)

function Retention.pin(row)
  row.pins = row.pins + 1
  Rows.save(row)
end

local function isGarbage(row)
  return row.pins == 0 and Rows.hasEnded(row) and (row.keep == KEEP.RELEASED or row.keep == KEEP.EXPIRED)
end

function Retention.check(row)
  if isGarbage(row) then Chores.add("drop", row.key) end
end

function Retention.unpin(row)
  row.pins = row.pins - 1
  Rows.save(row)
  Retention.check(row)
end

function Retention.unpinLater(ids)
  local stepLength = STEP * Objects.ID_LENGTH
  for from = 1, #ids, stepLength do Chores.add("unpin", string.sub(ids, from, from + stepLength - 1)) end
end

function Chores.kinds.unpin(joined)
  local ids = Script.split(joined, Objects.ID_LENGTH)
  if #ids > 4 then Objects.preload(ids) end
  Script.spend(#ids - 1)
  for i = 1, #ids do Retention.unpin((Objects.find(ids[i]))) end
end

--- Pins, on the row's behalf, those of the objects that exist. Returns their IDs.
function Retention.pinAll(row, joined)
  local ids, held = Script.split(joined, Objects.ID_LENGTH), {}
  Objects.preload(ids)
  Script.spend(#ids)
  for _, id in ipairs(ids) do
    local other = Objects.find(id)
    if other and other ~= row and other.keep ~= KEEP.DROPPED then
      Retention.pin(other)
      held[#held + 1] = id
    end
  end
  return table.concat(held)
end

--- Pins the objects until the row's values are dropped.
function Retention.holdAll(row, joined)
  holds:set(row.key, (row.extra.holds and holds:get(row.key) or "") .. Retention.pinAll(row, joined))
  Rows.setExtra(row, "holds", true)
end

function Retention.release(row, keep)
  if row.keep >= keep then return end
  row.keep = keep
  Rows.save(row)
  Retention.check(row)
end

local function deleteValues(row)
  for index = 0, Objects.count(row) - 1 do Objects.store(row, index, false) end
end

--- Removes every trace of a row whose values were dropped.
function Retention.erase(row)
  if row.size > 0 then deleteValues(row) end
  Rows.column:set(row.key, false)
  if row.head == "" then return end
  if row.state ~= DONE then
    Objects.values:set(Objects.failureField(row), false)
    Rows.needs:set(row.key, false)
  end
  if row.extra.heirs then Retries.forgetHeirs(row) end
  if row.extra.key then Retention.keys:set(row.extra.key, false) end
  if row.extra.history then Attempts.history:set(row.key, false) end
  if row.extra.logs then redis.call("UNLINK", Outputs.logsOf(row.key)) end
  if row.spec == "" then Rows.specs:set(row.key, false) end
  Profiles.count(row.profile, row.state)
  Index.move(row, row.state)
end

--- Whether the row has one result, and it is small enough to show.
function Retention.isSmall(row)
  return row.state == DONE and row.size > 0 and row.size <= PREVIEW_BYTES and Objects.count(row) == 1
end

function Chores.kinds.drop(key)
  local row = Rows.get(key)
  if not row or not isGarbage(row) then return end
  local count = Objects.count(row)
  local preview = Retention.isSmall(row) and not row.extra.holds
  Script.spend(count)
  for index = 0, count - 1 do
    local text = Objects.stored(row, index)
    if text and Objects.blobKey(text) then
      Blobs.discard(text)
      preview = false
    end
  end
  if not preview then
    deleteValues(row)
    row.size = 0
  end
  if row.extra.items then Outputs.cutItems(row, 0) end
  if row.refs > 0 then Dependencies.unpin(row) end
  if row.extra.holds then
    Retention.unpinLater(holds:get(key))
    holds:set(key, false)
    Rows.setExtra(row, "holds", nil)
  end
  if row.keep == KEEP.EXPIRED then return Retention.erase(row) end
  row.keep = KEEP.DROPPED
  Rows.save(row)
  -- A key promises that the task does not run twice, so its row is not given up for memory.
  if not row.extra.key then history[#history + 1] = key end
end

function Retention.flush()
  Script.callInSlices("RPUSH", Retention.HISTORY, history)
end
