-- What a running task has submitted or put. It pins them, so that a retry finds them, and its cancellation reaches them.

local STEP = 500

local function listOf(key)
  return PREFIX .. "children:" .. key
end

function Children.adopt(parent, rows)
  local keys = {}
  for _, row in ipairs(rows) do
    -- An actor has an owner instead, or outlives its creator.
    if row.child == 0 and not row.extra.life then
      row.child = 1
      Retention.pin(row)
      keys[#keys + 1] = row.key
    end
  end
  if #keys == 0 then return end
  Script.callInSlices("RPUSH", listOf(parent.key), keys)
  if not parent.extra.parent then Rows.setExtra(parent, "parent", true) end
end

function Children.disown(row)
  if row.child == 0 then return end
  row.child = 0
  Retention.unpin(row)
end

--- Takes children that were let go off the list, so that it stays short however long the parent runs.
--- It looks at the oldest `count`, and moves those still held to the back.
function Children.forget(parentKey, count)
  local keys, held = redis.call("LPOP", listOf(parentKey), count) or {}, {}
  Rows.preload(keys)
  for _, key in ipairs(keys) do
    local row = Rows.get(key)
    if row and row.child == 1 then held[#held + 1] = key end
  end
  Script.callInSlices("RPUSH", listOf(parentKey), held)
end

--- The latest children's keys.
function Children.latest(parent, count)
  return redis.call("LRANGE", listOf(parent.key), -count, -1)
end

--- For a parent that has just ended.
function Children.settle(parent)
  Rows.setExtra(parent, "parent", nil)
  Chores.add("children", parent.key, parent.state == CANCELLED)
end

function Chores.kinds.children(parentKey, cancel)
  local parent = Rows.get(parentKey)
  -- It has been revived meanwhile, and keeps the rest.
  if parent and not Rows.hasEnded(parent) and parent.extra.revived then return Rows.setExtra(parent, "parent", true) end
  local keys = redis.call("LPOP", listOf(parentKey), STEP) or {}
  Rows.preload(keys)
  Script.spend(#keys * 2)
  for _, key in ipairs(keys) do
    local row = Rows.get(key)
    if row then
      if cancel and not Rows.hasEnded(row) then Tasks.cancel(row, "was cancelled with its parent") end
      Children.disown(row)
    end
  end
  if #keys == STEP then Chores.add("children", parentKey, cancel) end
end
