-- The local scheduler queues: one for each resource demand, shared by all nodes, and one for each node.
-- A backlog waits in the queue's lanes. BullMQ carries a few tickets for it, each good for one turn of the node that
-- pulls it; a ticket stands in the outbox until it is redeemed.
--
--   name, node or demand
--   ready     entries in its lanes
--   tickets   its tickets in the outbox
--   batch     the size of its last batch
--   since     when it was last served, or got its first ticket
--   turn      orders its lanes
--   busyAt, patienceMs   for a node's queue: since when it has a backlog, and how long that is worth waiting for
--   urgent    it has had a lane with a priority

Queues.OUTBOX = PREFIX .. "outbox"

Queues.shared = Column.packed("shared-queues")
Queues.placed = Column.packed("node-queues")

local open, readyAtOpen
-- `Queues.issued` has the tickets that this call wrote, as [queue, ticket]; the caller adds them to BullMQ.
-- `Queues.touched` has the queues that it has changed, in order.
Script.eachCall(function() open, readyAtOpen, Queues.issued, Queues.touched = {}, {}, {}, {} end)

local function columnOf(name)
  if string.sub(name, 1, 6) == "group-" then return Members.queuesOf(string.sub(name, 7, 46)) end
  return string.sub(name, 1, 5) == "node-" and Queues.placed or Queues.shared
end

--- The queue, marked for dispatch; false if it is empty and `blank` is not given.
function Queues.open(name, blank)
  local queue = open[name]
  if queue then return queue end
  queue = columnOf(name):get(name)
  if not queue and not blank then return false end
  if not queue then
    queue = blank
    queue.name, queue.ready, queue.tickets, queue.batch, queue.turn, queue.since = name, 0, 0, 1, 0, NOW
  end
  open[name], readyAtOpen[name] = queue, queue.ready
  Queues.touched[#Queues.touched + 1] = queue
  return queue
end

--- How many entries an open queue had when this call began.
function Queues.readyBefore(queue)
  return readyAtOpen[queue.name]
end

function Queues.ofNode(node)
  return Queues.open("node-" .. node, { node = node })
end

function Queues.ofProfile(profile)
  if profile.group then return Members.queueOf(profile) end
  return open[profile.queue] or Queues.open(profile.queue, { demand = profile.demand })
end

--- Takes a ticket out of the outbox. Returns its queue, or false if it was redeemed or voided before.
function Queues.redeem(ticket)
  local name = redis.call("HGET", Queues.OUTBOX, ticket)
  if not name then return false end
  redis.call("HDEL", Queues.OUTBOX, ticket)
  local queue = Queues.open(name)
  if queue then queue.tickets = queue.tickets - 1 end
  return queue
end

--- Issues tickets for the backlog: enough to keep every node pulling, and no more.
function Queues.topUp(queue)
  if queue.ready == 0 or queue.group then return end
  local most = queue.node and (Nodes.offerOf(queue.node) and 1 or 0) or 2 * Nodes.countHolding(queue.demand)
  local wanted = math.min(most, math.ceil(queue.ready / queue.batch))
  if queue.tickets == 0 and wanted > 0 and queue.demand then
    Notices.broadcast("queues", { name = queue.name, demand = queue.demand })
  end
  while queue.tickets < wanted do
    local ticket = string.format("t%d-%d-%d", NOW, MICROS, #Queues.issued)
    redis.call("HSET", Queues.OUTBOX, ticket, queue.name)
    Queues.issued[#Queues.issued + 1] = { queue.name, ticket }
    queue.tickets = queue.tickets + 1
  end
end

function Queues.save(queue)
  local column, live = columnOf(queue.name), queue.ready > 0 or queue.tickets > 0
  if live or column:get(queue.name) then column:set(queue.name, live and queue) end
end
