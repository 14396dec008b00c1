-- The ready set. A lane is a first-in, first-out list of ready tasks that can share a batch; a queue's lanes take turns.
-- A lane's name is its profile's ID, "!" if its tasks must run alone (else "-"), "?" if another node may take them
-- (else "-"), and the node that they are placed on, if any.

local pushed, pushOrder = {}, {}

local function listOf(name)
  return PREFIX .. "lane:" .. name
end

local function orderOf(queue)
  return PREFIX .. "lanes:" .. queue.name
end

local function toBack(queue, name, condition)
  queue.turn = queue.turn + 1
  redis.call("ZADD", orderOf(queue), condition, queue.turn, name)
end

local function parse(queue, name)
  local marks = Profiles.ID_LENGTH
  return {
    name = name,
    queue = queue,
    profile = Profiles.get(string.sub(name, 1, marks)),
    alone = string.sub(name, marks + 1, marks + 1) == "!",
    movable = string.sub(name, marks + 2, marks + 2) == "?",
  }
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

function Lanes.push(row, urgent)
  local home = homeOf(row)
  if home == false then return end
  local profile, extra = Profiles.get(row.profile), row.extra
  if home and not extra.strict and not Nodes.canHold(home, profile.demand) then home = nil end
  local name = profile.id .. (extra.alone and "!" or "-") .. (home and (extra.movable and "?" or "-") .. home or "-")
  local lane = pushed[name]
  if not lane then
    local queue = home and Queues.ofNode(home) or Queues.ofProfile(profile)
    local served = home and Nodes.canHold(home, profile.demand) or not home and Nodes.countHolding(profile.demand) > 0
    lane = { name = name, queue = queue, state = served and SCHEDULED or WAITING, front = {}, back = {} }
    pushed[name], pushOrder[#pushOrder + 1] = lane, lane
  end
  local keys = urgent and lane.front or lane.back
  keys[#keys + 1] = row.key
  row.node = home or ""
  Tasks.move(row, lane.state, WAIT.TURN)
end

--- Writes what was pushed.
function Lanes.flush()
  for _, lane in ipairs(pushOrder) do
    local reversed = {}
    for i = #lane.front, 1, -1 do reversed[#reversed + 1] = lane.front[i] end
    Script.callInSlices("LPUSH", listOf(lane.name), reversed)
    Script.callInSlices("RPUSH", listOf(lane.name), lane.back)
    local queue = lane.queue
    if queue.ready == 0 then queue.since = NOW end
    queue.ready = queue.ready + #reversed + #lane.back
    toBack(queue, lane.name, "NX")
  end
  pushed, pushOrder = {}, {}
end

--- The first lane, among the next few in turn, for which `accept(lane)` holds.
function Lanes.next(queue, accept)
  for _, name in ipairs(redis.call("ZRANGE", orderOf(queue), 0, queue.node and 63 or 0)) do
    local lane = parse(queue, name)
    if not lane.profile then
      -- Every task in it was cancelled, and has since been erased.
      queue.ready = queue.ready - redis.call("LLEN", listOf(name))
      redis.call("UNLINK", listOf(name))
      redis.call("ZREM", orderOf(queue), name)
    elseif accept(lane) then
      return lane
    end
  end
end

--- Moves up to `count` tasks from the lane to `batch.rows`, and sends the lane to the back of its queue.
function Lanes.take(lane, count, batch)
  local list, queue, rows = listOf(lane.name), lane.queue, batch.rows
  -- More than is asked for, so that a run of cancelled tasks is passed quickly.
  local window = lane.sawEnded and 500 or math.max(count, 1)
  local keys = redis.call("LRANGE", list, 0, window - 1)
  Rows.preload(keys)
  local used, wanted = 0, #rows + count
  for _, key in ipairs(keys) do
    local row = Rows.get(key)
    if row and row.wait == WAIT.TURN then
      if #rows == wanted or not Batches.add(batch, row) then break end
    end
    used = used + 1
  end
  Script.spend(used + 1)
  queue.ready = queue.ready - used
  if used > 0 then redis.call("LTRIM", list, used, -1) end
  if queue.ready == 0 or redis.call("EXISTS", list) == 0 then
    redis.call("ZREM", orderOf(queue), lane.name)
  elseif used == #keys and #rows == wanted - count and Script.budget > 0 then
    lane.sawEnded = true
    Lanes.take(lane, count, batch)
  else
    toBack(queue, lane.name, "XX")
  end
end

--- Takes tasks back from a node's queue and makes them ready elsewhere. Returns whether there may be more.
function Lanes.takeBack(queue, accept, count)
  Lanes.flush()
  local lane = Lanes.next(queue, accept)
  if not lane then return false end
  local batch = { rows = {}, bytes = 0 }
  Lanes.take(lane, count, batch)
  for _, row in ipairs(batch.rows) do
    if not row.extra.strict then Rows.setExtra(row, "home", nil) end
    Lanes.push(row)
  end
  return true
end
