-- Pauses, concurrency limits and rate limits (core/tasks/flow.ts). They are checked as a task leaves its lane. A lane
-- whose first task is held back is parked on the throttle that holds it, until that throttle opens.
--
--   id, scope, key, max, perMs, unit   which it is; a pause has no `max`
--   used         running tasks; or, for a rate, the weight of those that may not have made their request yet
--   spent, total for a rate: expiry time and weight, in turn, oldest first; and the sum of the weights
--   pausedUntil
--   need         set while lanes are parked on it: what the last of them wanted
--   due          when its timer fires

Throttles.records = Column.packed("throttles")
Throttles.FOR_EVER = 2 ^ 52

-- Spending is remembered in this many steps a period, each rounded up.
local STEPS = 100
local LANES_AT_ONCE = 16
local AGAIN_MS = 50

local records = Throttles.records
local touched, touchOrder
Script.eachCall(function() touched, touchOrder = {}, {} end)

local function touch(throttle)
  if not touched[throttle.id] then touched[throttle.id], touchOrder[#touchOrder + 1] = throttle, throttle end
  return throttle
end

local function parkedOn(throttle)
  return PREFIX .. "parked:" .. throttle.id
end

local function pauseId(name, key)
  return "pause:" .. #name .. ":" .. name .. (key or "")
end

local function find(id)
  return touched[id] or records:get(id)
end

local function throttleOf(limit, row)
  local key = limit.perKey and (row.extra.limitKey or "") or nil
  limit.id = limit.id or cjson.encode({ limit.scope, limit.perMs or 0, limit.unit or "", limit.perKey or false })
  local id = limit.id .. (key or "")
  local throttle = find(id) or { id = id, scope = limit.scope, key = key, perMs = limit.perMs, unit = limit.unit, used = 0 }
  -- The limit that was asked for last applies, so a new deployment can change it.
  throttle.max = limit.max
  return touch(throttle)
end

local function weightOf(row, limit)
  return limit.unit and row.extra.weights and row.extra.weights[limit.unit] or 1
end

function Throttles.load(throttle)
  local spent = throttle.spent
  if not spent then return throttle.used end
  while spent[1] and spent[1] <= NOW do
    table.remove(spent, 1)
    throttle.total = throttle.total - table.remove(spent, 1)
  end
  if not spent[1] then throttle.spent = nil end
  return throttle.used + throttle.total
end

local function isPaused(throttle)
  return throttle and (throttle.pausedUntil or 0) > NOW
end

--- Whether anything could hold back tasks of this profile, apart from a pause of their key.
function Throttles.apply(profile)
  if profile.throttled == nil then
    profile.throttled = profile.limits ~= nil or isPaused(find(pauseId(profile["function"]))) or false
  end
  return profile.throttled
end

--- The throttle that holds the task back, if one does, and what the task needs of it.
function Throttles.blocker(row, profile)
  local pause = find(pauseId(profile["function"]))
  if not isPaused(pause) and row.extra.limitKey then pause = find(pauseId(profile["function"], row.extra.limitKey)) end
  if isPaused(pause) then return pause, 0 end
  for _, limit in ipairs(profile.limits or {}) do
    local throttle, weight = throttleOf(limit, row), weightOf(row, limit)
    if Throttles.load(throttle) + weight > limit.max then return throttle, weight end
  end
end

--- For a task that is being claimed.
function Throttles.charge(row, profile)
  for _, limit in ipairs(profile.limits) do
    local throttle = throttleOf(limit, row)
    throttle.used = throttle.used + weightOf(row, limit)
    Rows.setExtra(row, limit.perMs and "metered" or "counted", true)
  end
end

--- Starts the period for the task's rate limits, or with `refund` takes back what it never used.
function Throttles.meter(row, refund)
  Rows.setExtra(row, "metered", nil)
  for _, limit in ipairs(Profiles.get(row.profile).limits) do
    if limit.perMs then
      local throttle, weight = throttleOf(limit, row), weightOf(row, limit)
      throttle.used = throttle.used - weight
      if not refund then
        local step, spent = math.ceil(limit.perMs / STEPS), throttle.spent or {}
        local expiry = math.ceil((NOW + 1 + limit.perMs) / step) * step
        if spent[#spent - 1] ~= expiry then spent[#spent + 1], spent[#spent + 2] = expiry, 0 end
        spent[#spent], throttle.spent, throttle.total = spent[#spent] + weight, spent, (throttle.total or 0) + weight
      end
    end
  end
end

--- For a task that is no longer RUNNING.
function Throttles.release(row)
  if row.extra.metered then Throttles.meter(row) end
  if not row.extra.counted then return end
  Rows.setExtra(row, "counted", nil)
  for _, limit in ipairs(Profiles.get(row.profile).limits) do
    if not limit.perMs then
      local throttle = throttleOf(limit, row)
      throttle.used = throttle.used - 1
    end
  end
end

--- A time of 0 ends the pause. Any other never shortens it.
function Throttles.pause(name, key, untilTime)
  local id = pauseId(name, key)
  local throttle = touch(find(id) or { id = id, scope = name, key = key, used = 0 })
  throttle.pausedUntil = untilTime > 0 and math.max(untilTime, throttle.pausedUntil or 0) or nil
end

--- `order` is the lane's place in its queue, which it keeps.
function Throttles.park(throttle, need, laneName, order)
  touch(throttle).need = need
  redis.call("ZADD", parkedOn(throttle), "NX", order, laneName)
end

function Chores.kinds.throttle(id)
  local throttle = find(id)
  if throttle then touch(throttle) end
end

local function isOpen(throttle)
  return not isPaused(throttle) and (not throttle.max or Throttles.load(throttle) + throttle.need <= throttle.max)
end

--- Returns lanes to their queues, a few at a time: most would only be parked again.
function Throttles.reopen()
  for _, throttle in ipairs(touchOrder) do
    if throttle.need and isOpen(throttle) then
      local room = throttle.max and math.floor((throttle.max - Throttles.load(throttle)) / math.max(throttle.need, 1))
      local lanes = redis.call("ZPOPMIN", parkedOn(throttle), math.min(room or math.huge, LANES_AT_ONCE))
      for i = 1, #lanes, 2 do Lanes.unpark(lanes[i], lanes[i + 1]) end
      if redis.call("EXISTS", parkedOn(throttle)) == 0 then throttle.need = nil end
    end
  end
end

--- When the throttle must next be looked at: to let lanes go, or to be forgotten.
local function nextLook(throttle)
  if isPaused(throttle) then return throttle.pausedUntil < Throttles.FOR_EVER and throttle.pausedUntil end
  if throttle.need and isOpen(throttle) then return NOW + AGAIN_MS end
  return throttle.spent and throttle.spent[throttle.need and 1 or #throttle.spent - 1]
end

function Throttles.flush()
  for _, throttle in ipairs(touchOrder) do
    local inUse = Throttles.load(throttle) > 0 or throttle.need or isPaused(throttle)
    local due = inUse and nextLook(throttle)
    if due and ((throttle.due or 0) <= NOW or due < throttle.due) then
      throttle.due = due
      Timers.set(due, "throttle", throttle.id)
    end
    if inUse or records:get(throttle.id) then records:set(throttle.id, inUse and throttle or false) end
  end
end

function Throttles.describe(throttle)
  return {
    scope = throttle.scope, key = throttle.key, used = Throttles.load(throttle), max = throttle.max,
    perMs = throttle.perMs, unit = throttle.unit, holding = throttle.need ~= nil,
    pausedUntil = (throttle.pausedUntil or Throttles.FOR_EVER) < Throttles.FOR_EVER and throttle.pausedUntil or nil,
  }
end
