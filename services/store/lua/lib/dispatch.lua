-- Gives ready work to nodes: at once, to a node that has room (hand-off), or else by tickets through BullMQ.

-- How long a node holds back other work for an urgent task that does not fit yet.
local YIELD_MS = 5000
local FEW_TASKS = 32

--- The highest priority among the other shared queues that the node could serve once its CPUs are free.
local function priorityElsewhere(queue, offer)
  local highest = -math.huge
  for _, other in ipairs((queue.node or queue.group) and {} or Queues.shared:all()) do
    if other.urgent and other.name ~= queue.name and other.ready > 0 and NOW - other.since < YIELD_MS then
      local fits = Nodes.roomWithCpu(offer, offer.total.cpu, other.demand) > 0
      local lane = fits and Lanes.next(other, function() return true end)
      highest = math.max(highest, lane and lane.profile.priority or highest)
    end
  end
  return highest
end

--- Claims batches for the node while they fit its offer. With `ahead`, also serial batches for the CPUs whose work is
--- about to end. Returns how many tasks it claimed.
function Dispatch.fill(queue, offer, ahead)
  local claimed, rival = 0, priorityElsewhere(queue, offer)
  local function room(profile)
    if (profile.priority or 0) < rival then return 0 end
    local count = Nodes.room(offer.free, profile.demand)
    if count > 0 or not ahead or profile.crashRetries == 0 or not Batches.isSerial(profile) then return count end
    return math.min(1, Nodes.roomSoon(offer, profile.demand))
  end
  -- The budget of the script is spent on what it was called for; work that is left waits for a ticket.
  local floor = math.min(Script.budget, 1500) - 1500
  while queue.ready > 0 and Script.budget > floor do
    local lane = Lanes.next(queue, function(lane) return room(lane.profile) > 0 end)
    if not lane then break end
    local batch = Batches.cut(lane, room(lane.profile))
    if #batch.rows > 0 then Claims.grant(offer, batch) end
    claimed = claimed + #batch.rows
  end
  return claimed
end

--- Whether work was waiting in the queue before this script, and is for the nodes that pull its tickets. A few tasks are
--- not worth that: nested tasks would pay for a trip through BullMQ at every level.
local function hasBacklog(queue)
  return queue.tickets > 0 and Queues.readyBefore(queue) > FEW_TASKS
end

--- Whether the node should rather be pulling the tickets of another queue.
local function owesTickets(offer, queue)
  for _, other in ipairs(Queues.shared:all()) do
    local waits = other.name ~= queue.name and other.tickets > 0 and other.ready > 0
    if waits and Nodes.roomSoon(offer, other.demand) > 0 then return true end
  end
end

local function hasTurn(offer, queue)
  return offer.turnAt == queue.name and NOW < offer.turnUntil
end

local function handOff(queue)
  if queue.node then
    local offer = Nodes.standingOffer(queue.node)
    return offer and Dispatch.fill(queue, offer)
  end
  local isBacklog = hasBacklog(queue)
  local function try(node, ahead)
    local offer = queue.ready > 0 and Nodes.standingOffer(node)
    if not offer then return end
    local mayTake = (not isBacklog or hasTurn(offer, queue)) and not owesTickets(offer, queue)
    -- BullMQ's own scripts fail in a full Redis, and then only hand-off can finish the backlog and make room.
    if mayTake or offer.unticketed then Dispatch.fill(queue, offer, ahead) end
  end
  if Nodes.caller then try(Nodes.caller, isBacklog) end
  -- A CPU that is free now goes before one that will be soon.
  for _, set in ipairs(Nodes.SETS) do
    if queue.ready == 0 or isBacklog then return end
    for _, node in ipairs(Nodes.some(set, 8)) do try(node, set == Nodes.SOON) end
  end
end

function Dispatch.run()
  Lanes.flush()
  Throttles.reopen()
  if Nodes.caller then Queues.open("node-" .. Nodes.caller) end
  local caller = Nodes.caller and Nodes.offers:get(Nodes.caller)
  if caller and (caller.set or caller.unticketed) then
    for _, queue in ipairs(Queues.shared:all()) do
      local mayTake = caller.unticketed or queue.ready <= FEW_TASKS or hasTurn(caller, queue)
      if queue.ready > 0 and mayTake then Queues.open(queue.name) end
    end
  end
  -- Work that can run on one node only has the first call on that node.
  for _, placed in ipairs({ true, false }) do
    for _, queue in ipairs(Queues.touched) do
      if queue.ready > 0 and not queue.group and (queue.node ~= nil) == placed then handOff(queue) end
    end
  end
  Members.dispatch()
  Actors.dispatch()
  Throttles.flush()
  for _, queue in ipairs(Queues.touched) do
    Queues.topUp(queue)
    Queues.save(queue)
  end
end
