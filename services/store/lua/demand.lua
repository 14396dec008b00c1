-- Reads what waits for nothing but room on a node, or will within `aheadMs`. Changes nothing: it charges throttles
-- only to see how many tasks they would let through, and never writes that.
-- Input: aheadMs. Replies with a list of { demand, ready, upcoming, unmeasured, workMs, waitedMs }.

local LANES_PER_QUEUE = 200

local shapes, list = {}, {}

local function shapeOf(profile)
  if not shapes[profile.queue] then
    shapes[profile.queue] = { demand = profile.demand, ready = 0, upcoming = 0, unmeasured = 0, workMs = 0, waitedMs = 0 }
    list[#list + 1] = shapes[profile.queue]
  end
  return shapes[profile.queue]
end

local function add(profile, kind, count)
  local shape, measure = shapeOf(profile), not profile.actor and Batches.measures:get(profile["function"])
  shape[kind] = shape[kind] + count
  if measure then shape.workMs = shape.workMs + count * measure.us / 1000 else shape.unmeasured = shape.unmeasured + count end
  return shape
end

--- Of a lane with limits, at most as many as the script may look at.
local function startable(lane)
  local profile = lane.profile
  if not (lane.keyed or Throttles.apply(profile)) then return lane.length end
  local keys, count = Lanes.peek(lane, profile.limits and math.max(1, math.min(500, Script.budget)) or 1), 0
  Rows.preload(keys)
  Script.spend(#keys)
  for _, key in ipairs(keys) do
    local row = Rows.get(key)
    if row and row.wait == WAIT.TURN then
      if Throttles.blocker(row, profile) then return count end
      if profile.limits then Throttles.charge(row, profile) end
      count = count + 1
    end
  end
  return profile.limits and count or lane.length
end

local function addQueue(queue)
  local unseen, plain = queue.ready, nil
  for _, lane in ipairs(Lanes.first(queue, Script.budget > 0 and LANES_PER_QUEUE or 1)) do
    unseen = unseen - lane.length
    Script.spend(2)
    local count = lane.profile and not lane.profile.group and (lane.movable or not queue.node) and startable(lane) or 0
    if count > 0 then
      local shape = add(lane.profile, "ready", count)
      shape.waitedMs = math.max(shape.waitedMs, NOW - queue.since)
      if not lane.profile.limits then plain = lane.profile end
    end
  end
  -- Lanes beyond those seen are taken to be like them.
  if plain and unseen > 0 and not queue.node then add(plain, "ready", unseen) end
end

for _, column in ipairs({ Queues.shared, Queues.placed }) do
  for _, queue in ipairs(column:all()) do
    if queue.ready > 0 then addQueue(queue) end
  end
end

local delayed = Timers.dueBy(NOW + INPUT.aheadMs, "start")
Rows.preload(delayed)
for _, key in ipairs(delayed) do
  local row = Rows.get(key)
  local profile = row and row.wait == WAIT.TIME and Profiles.get(row.profile)
  if profile and not (profile.group or profile.method or row.extra.strict or Throttles.blocker(row, profile)) then
    if profile.limits then Throttles.charge(row, profile) end
    add(profile, "upcoming", 1)
  end
end
return Script.answer(list)
