-- The ready set. A lane is a first-in, first-out list of ready tasks that can share a batch; a queue's lanes take turns.
-- A lane's name is its profile's ID, "!" if its tasks must run alone (else "-"), "?" if another node may take them
-- (else "-"), the node that they are placed on, if any, and "/" and their keys, if they have any.

-- The most that a lane with keys gives in one turn while others wait.
local TURN = 16

-- The lanes that this call has pushed to, by name; and by profile for tasks with no `extra`.
local pushed, pushOrder
Script.eachCall(function() pushed, pushOrder = {}, {} end)

local function listOf(name)
  return PREFIX .. "lane:" .. name
end

local function orderOf(queue)
  return PREFIX .. "lanes:" .. queue.name
end

--- Lanes go by priority, and then by when they were last served. Returns whether the lane is new to the queue.
local function toBack(lane, condition)
  local queue, priority = lane.queue, lane.profile.priority or 0
  queue.turn = math.max(queue.turn + 1 / 16, NOW)
  if priority > 0 then queue.urgent = true end
  return redis.call("ZADD", orderOf(queue), condition, queue.turn - priority * 2 ^ 42, lane.name) == 1
end

local function parse(queue, name)
  local profile, alone, movable, node, keys = string.match(name, "^(..........)(.)(.)(%x*)(.*)$")
  return {
    name = name, queue = queue, profile = Profiles.get(profile), node = node,
    alone = alone == "!", movable = movable == "?", keyed = keys ~= "",
  }
end

local function countIn(queue, entries)
  if queue.ready == 0 then queue.since = NOW end
  queue.ready = queue.ready + entries
end

--- The node that the task is placed on, if that node still takes work; false if the task has failed for want of it.
local function homeOf(row)
  local home = row.extra.home
  if not home or Nodes.offerOf(home) then return home end
  if row.extra.strict then
    Tasks.fail(row, Tasks.failureText(row, "NOT_FOUND", "must run on node " .. home .. ", which is not alive"))
    return false
  end
  Rows.setExtra(row, "home", nil)
end

--- Nothing if the task has failed for want of its node.
local function laneFor(row)
  local home = homeOf(row)
  if home == false then return end
  local profile, extra = Profiles.get(row.profile), row.extra
  if home and not extra.strict and not Nodes.canHold(home, profile.demand) then home = nil end
  local name = profile.id .. (extra.alone and "!" or "-") .. (home and (extra.movable and "?" or "-") .. home or "-")
  if extra.limitKey then name = name .. "/" .. extra.limitKey .. "\n" .. (extra.fairnessKey or "") end
  if pushed[name] then return pushed[name] end
  local queue = home and Queues.ofNode(home) or Queues.ofProfile(profile)
  local served = home and Nodes.canHold(home, profile.demand) or not home and Nodes.countHolding(profile.demand) > 0
  if profile.group then served = Members.isServed(profile) end
  local state = served and not Throttles.apply(profile) and SCHEDULED or WAITING
  local lane = { name = name, queue = queue, profile = profile, home = home, state = state, front = {}, back = {} }
  pushed[name], pushOrder[#pushOrder + 1] = lane, lane
  return lane
end

function Lanes.push(row, urgent)
  local isPlain = row.extra == Rows.NO_EXTRA
  local lane = isPlain and pushed[row.profile] or laneFor(row)
  if not lane then return end
  if isPlain then pushed[row.profile] = lane end
  local keys = urgent and lane.front or lane.back
  keys[#keys + 1] = row.key
  row.node = lane.home or ""
  Tasks.move(row, lane.state, WAIT.TURN)
end

--- Writes what was pushed.
function Lanes.flush()
  for _, lane in ipairs(pushOrder) do
    local reversed = {}
    for i = #lane.front, 1, -1 do reversed[#reversed + 1] = lane.front[i] end
    Script.callInSlices("LPUSH", listOf(lane.name), reversed)
    Script.callInSlices("RPUSH", listOf(lane.name), lane.back)
    -- A lane that is new to its queue may have been parked, with tasks in it.
    countIn(lane.queue, toBack(lane, "NX") and redis.call("LLEN", listOf(lane.name)) or #reversed + #lane.back)
  end
  pushed, pushOrder = {}, {}
end

local function leave(lane)
  lane.queue.ready = lane.queue.ready - redis.call("LLEN", listOf(lane.name))
  redis.call("ZREM", orderOf(lane.queue), lane.name)
end

--- Puts a parked lane back in the place that it had.
function Lanes.unpark(name, order)
  local lane, length = parse(nil, name), redis.call("LLEN", listOf(name))
  if not lane.profile then return redis.call("UNLINK", listOf(name)) end
  if length == 0 then return end
  local queue = lane.node == "" and Queues.ofProfile(lane.profile) or Queues.ofNode(lane.node)
  if redis.call("ZADD", orderOf(queue), "LT", order, name) == 1 then countIn(queue, length) end
  if queue.node and not Nodes.offerOf(queue.node) then Chores.add("evacuate", queue.node) end
end

--- For reading: the queue's next lanes in turn, each with its `length`.
function Lanes.first(queue, count)
  local lanes = {}
  for i, name in ipairs(redis.call("ZRANGE", orderOf(queue), 0, count - 1)) do
    lanes[i] = parse(queue, name)
    lanes[i].length = redis.call("LLEN", listOf(name))
  end
  return lanes
end

function Lanes.peek(lane, count)
  return redis.call("LRANGE", listOf(lane.name), 0, count - 1)
end

--- The first lane, among the next few in turn, for which `accept(lane)` holds.
function Lanes.next(queue, accept)
  for _, name in ipairs(redis.call("ZRANGE", orderOf(queue), 0, queue.node and 63 or 0)) do
    local lane = parse(queue, name)
    if not lane.profile then
      -- Every task in it was cancelled, and has since been erased.
      leave(lane)
      redis.call("UNLINK", listOf(name))
    elseif accept(lane) then
      return lane
    end
  end
end

--- Moves up to `count` tasks from the lane to `batch.rows`, and sends the lane to the back of its queue, or parks it if
--- a throttle holds back its next task. A batch that is only `moving` to other lanes meets no throttle.
function Lanes.take(lane, count, batch)
  local list, queue, rows, profile = listOf(lane.name), lane.queue, batch.rows, lane.profile
  local throttled = not batch.moving and (lane.keyed or Throttles.apply(profile))
  if lane.keyed and count > TURN and redis.call("ZCARD", orderOf(queue)) > 1 then count = TURN end
  -- More than is asked for, so that a run of cancelled tasks is passed quickly.
  local window = lane.sawEnded and 500 or math.max(throttled and math.min(count + 1, 100) or count, 1)
  local keys = redis.call("LRANGE", list, 0, window - 1)
  Rows.preload(keys)
  local used, before, blocker, need = 0, #rows, nil, nil
  for i = 1, #keys do
    local row = Rows.get(keys[i])
    -- A task that was cancelled and then moved to another deployment has left an entry behind.
    local queued = row and row.wait == WAIT.TURN and row.profile == profile.id
    if queued and not (row.extra.deadline and Deadlines.enforce(row)) then
      if throttled then blocker, need = Throttles.blocker(row, profile) end
      if blocker or #rows == before + count or not Batches.add(batch, row) then break end
      if throttled and profile.limits then Throttles.charge(row, profile) end
    end
    used = used + 1
  end
  Script.spend(used + 1)
  queue.ready = queue.ready - used
  if used > 0 then redis.call("LTRIM", list, used, -1) end
  if queue.ready == 0 or redis.call("EXISTS", list) == 0 then
    return redis.call("ZREM", orderOf(queue), lane.name)
  end
  if used == #keys and #rows == before and Script.budget > 0 then
    lane.sawEnded = true
    return Lanes.take(lane, count, batch)
  end
  if #rows > before or not blocker then toBack(lane, "XX") end
  if blocker then
    Throttles.park(blocker, need, lane.name, redis.call("ZSCORE", orderOf(queue), lane.name))
    leave(lane)
  end
end

--- Drops some of the ended tasks at the front of a queue that nothing serves, which would otherwise stay for ever.
function Lanes.purge(queue)
  local lane = Lanes.next(queue, function() return true end)
  if lane then Lanes.take(lane, 0, { rows = {}, bytes = 0 }) end
end

--- Takes tasks back from a node's queue and makes them ready elsewhere. Returns whether there may be more.
function Lanes.takeBack(queue, accept, count)
  Lanes.flush()
  local lane = Lanes.next(queue, accept)
  if not lane then return false end
  local batch = { rows = {}, bytes = 0, moving = true }
  Lanes.take(lane, count, batch)
  for _, row in ipairs(batch.rows) do
    if not row.extra.strict then Rows.setExtra(row, "home", nil) end
    Lanes.push(row)
  end
  return true
end
