-- Tasks that prefer some node: those with large arguments, and those to be spread. When one becomes ready it is listed
-- for the gateways, which choose its node (core/scheduling/global-scheduler.ts). No other task passes through here.
--
-- In a row's extra: `large` if one of its values is, `heavy` if one of its arguments is, and `spread`.

local UNROUTED = PREFIX .. "unrouted"
local STEP = 500
-- How many of a task's arguments are weighed, and how many holders of an object are remembered.
local INPUTS, HOLDERS = 200, 64
local NODE_ID_LENGTH = 8
-- Where a blob's size starts in its stored text.
local SIZE_AT = 99

--- By blob: the nodes, joined, that have made or fetched it. Only a hint: they may since have dropped it, or died.
local holders = Column.new("holders")
local isWorthIt, announced
Script.eachCall(function() isWorthIt, announced = nil, false end)

local function largeKey(text)
  local key = text and Objects.blobKey(text)
  return key and tonumber(string.sub(text, SIZE_AT)) >= LOCALITY_BYTES and key
end

local function noteHolder(key, node)
  local known = holders:get(key) or ""
  if not string.find(known, node, 1, true) then
    holders:set(key, string.sub(known .. node, -HOLDERS * NODE_ID_LENGTH))
  end
end

--- For a blob that has just become one of the row's values. The calling node keeps what it uploads.
function Routing.stored(row, text)
  local key = largeKey(text)
  if not key then return end
  Rows.setExtra(row, "large", true)
  if Nodes.caller then noteHolder(key, Nodes.caller) end
end

function Routing.forget(blobKey)
  if holders:get(blobKey) then holders:set(blobKey, false) end
end

--- Calls `visit(key, bytes)` for the large arguments of a task whose dependencies are done.
local function eachLargeInput(row, visit)
  local ids = Script.split(Rows.needs:get(row.key) or "", Objects.ID_LENGTH, 1, math.min(row.inputs, INPUTS))
  Objects.preload(ids)
  Script.spend(#ids / 2)
  for _, id in ipairs(ids) do
    local input, index = Objects.find(id)
    local text = input.extra.large and Objects.text(input, index)
    local key = largeKey(text)
    if key then visit(key, tonumber(string.sub(text, SIZE_AT))) end
  end
end

--- For a heavy task that a node has just claimed.
function Routing.claimed(row)
  eachLargeInput(row, function(key) noteHolder(key, row.node) end)
end

--- Lists a ready task for the gateways, and returns true; unless there is no choice to make, or no gateway to make it.
function Routing.defer(row)
  if row.extra.home or row.extra.group then return false end
  if isWorthIt == nil then
    local maintainedAt = tonumber(redis.call("GET", PREFIX .. "maintained-at")) or NOW
    isWorthIt = redis.call("HLEN", Nodes.offers.key) > 1 and NOW - maintainedAt <= OFFER_MS
  end
  if not isWorthIt then return false end
  local prefers = row.extra.spread
  if not prefers then eachLargeInput(row, function(key) prefers = prefers or holders:get(key) end) end
  if not prefers then return false end
  Tasks.move(row, WAITING, WAIT.ROUTE)
  redis.call("RPUSH", UNROUTED, row.key)
  if not announced then Notices.broadcast("unrouted", "") end
  announced = true
  return true
end

--- Sends a listed task to its node's queue, or with no `node` to the shared one.
function Routing.send(key, node, patienceMs)
  local row = Rows.get(key)
  if not row or row.wait ~= WAIT.ROUTE then return end
  if node and Nodes.offerOf(node) then
    Rows.setExtra(row, "home", node)
    Rows.setExtra(row, "movable", true)
    local queue = Queues.ofNode(node)
    queue.patienceMs = math.max(queue.patienceMs or 0, patienceMs)
  end
  Lanes.push(row, row.extra.urgent)
end

local function describe(row)
  local profile, objects = Profiles.get(row.profile), {}
  local measure = Batches.measures:get(profile["function"])
  eachLargeInput(row, function(key, bytes)
    objects[#objects + 1] = { bytes = bytes, nodes = Script.split(holders:get(key) or "", NODE_ID_LENGTH) }
  end)
  return {
    key = row.key, demand = profile.demand, spread = row.extra.spread, objects = objects,
    durationMs = measure and measure.us / 1000 or nil,
  }
end

--- The first listed tasks, and whether there may be more though it found none. They stay listed until they are sent.
function Routing.next()
  local keys, tasks, gone = redis.call("LRANGE", UNROUTED, 0, 2 * STEP - 1), {}, 0
  Rows.preload(keys)
  for _, key in ipairs(keys) do
    local row = Rows.get(key)
    if row and row.wait == WAIT.ROUTE then
      tasks[#tasks + 1] = describe(row)
      if #tasks == STEP or Script.budget <= 0 then break end
    elseif #tasks == 0 then
      gone = gone + 1
    end
  end
  if gone > 0 then redis.call("LTRIM", UNROUTED, gone, -1) end
  return tasks, gone == 2 * STEP
end

-- Work that is placed on a node waits at least this long there before an idle node gets it.
local TAKE_BACK_MS = 400

local function isWantedElsewhere(queue, demand)
  for _, node in ipairs(Nodes.some(Nodes.IDLE, 8)) do
    local offer = node ~= queue.node and Nodes.standingOffer(node)
    if offer and Nodes.room(offer.free, demand) > 0 then return true end
  end
end

--- Moves half of the backlog of each overloaded node to the shared queues, if another node has room for it.
function Routing.takeBack()
  for _, stored in ipairs(Queues.placed:all()) do
    local queue = stored.ready > 0 and Script.budget > 0 and Queues.open(stored.name)
    -- A queue's record goes when it is empty, so this is since when it has had a backlog.
    if queue then queue.busyAt = queue.busyAt or queue.since end
    if queue and NOW - queue.busyAt > math.max(TAKE_BACK_MS, queue.patienceMs or 0) then
      local function accept(lane) return lane.movable and isWantedElsewhere(queue, lane.profile.demand) end
      Lanes.takeBack(queue, accept, math.min(STEP, math.ceil(queue.ready / 2)))
    end
  end
end
