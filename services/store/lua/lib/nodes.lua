-- Nodes, their leases, and their offers.
--
-- An offer is a node's standing claim: the resources that it has free. The node says which of its messages it had seen
-- when it made the offer, and the claims granted since are taken off.
--   node, total, free, at
--   sequence   the number of the last message to the node; a claim's token is its message's number
--   ending     the CPU that quick batches hold, and so will be free in a moment, until `endingUntil`
--   grants     [token, demand, count, ending] for each claim that the node has not yet seen
--   turnAt     the queue of its last ticket, from which its commits claim more until `turnUntil`
--   set        which of Nodes.SETS it is in, if any
-- and what bundles.lua keeps there.

Nodes.LEASES = PREFIX .. "leases"
--- What each node says about itself, for listings.
Nodes.records = Column.packed("nodes")
Nodes.offers = Column.packed("offers")

--- The nodes with a free CPU, and the others whose CPUs have nothing to do after the quick work that they run.
Nodes.IDLE, Nodes.SOON = "idle-nodes", "soon-idle-nodes"
Nodes.SETS = { Nodes.IDLE, Nodes.SOON }

local offers = Nodes.offers
-- The distinct totals of the nodes that take work, each with a count: few, however many nodes there are.
local sizes = Column.packed("node-sizes")
local allSizes
-- `Nodes.caller` is the node on whose behalf this script runs, if any.
Script.eachCall(function() allSizes, Nodes.caller = nil, nil end)

--- How many times `demand` fits in `free`.
function Nodes.room(free, demand)
  local count = math.huge
  for name, amount in pairs(demand) do count = math.min(count, math.floor((free[name] or 0) / amount)) end
  return math.max(count, 0)
end

--- The same for what the node has free, if it had this much CPU.
function Nodes.roomWithCpu(offer, cpu, demand)
  return Nodes.room(setmetatable({ cpu = cpu }, { __index = offer.free }), demand)
end

local function endingOf(offer)
  return NOW <= offer.endingUntil and offer.ending or 0
end

local function setEnding(offer, cpu)
  offer.ending, offer.endingUntil = cpu, NOW + 2 * QUICK_US / 1000
end

--- The same for what the node will have free in a moment.
function Nodes.roomSoon(offer, demand)
  return Nodes.roomWithCpu(offer, (offer.free.cpu or 0) + endingOf(offer), demand)
end

function Nodes.isAlive(node)
  return offers:get(node) ~= false
end

--- The offer of a node that takes work.
function Nodes.offerOf(node)
  local offer = offers:get(node)
  return offer and not offer.draining and offer
end

function Nodes.standingOffer(node)
  local offer = Nodes.offerOf(node)
  return offer and NOW - offer.at <= OFFER_MS and offer
end

function Nodes.some(set, count)
  return redis.call("SRANDMEMBER", PREFIX .. set, count)
end

function Nodes.canHold(node, demand)
  return Nodes.room(offers:get(node).total, demand) > 0
end

function Nodes.cpusOf(node)
  return offers:get(node).total.cpu / UNIT
end

local function sumOverSizes(measure)
  allSizes = allSizes or sizes:all()
  local sum = 0
  for _, size in ipairs(allSizes) do sum = sum + size.count * measure(size.total) end
  return sum
end

function Nodes.countHolding(demand)
  return sumOverSizes(function(total) return math.min(1, Nodes.room(total, demand)) end)
end

function Nodes.countCpus()
  return sumOverSizes(function(total) return total.cpu / UNIT end)
end

local function countSize(offer, change)
  local size = sizes:get(offer.size) or { total = offer.total, count = 0 }
  size.count = size.count + change
  if size.count > 0 then
    -- Written at once, because `sizes:all()` sees only what is stored.
    redis.call("HSET", sizes.key, offer.size, cmsgpack.pack(size))
  end
  sizes:set(offer.size, size.count > 0 and size)
  allSizes, sizes.stored = nil, nil
end

local function save(offer)
  local cpu = offer.free.cpu or 0
  local set = not offer.draining and (cpu > 0 and Nodes.IDLE or cpu + offer.ending > 0 and Nodes.SOON)
  if set ~= offer.set then
    if offer.set then redis.call("SREM", PREFIX .. offer.set, offer.node) end
    if set then redis.call("SADD", PREFIX .. set, offer.node) end
  end
  offer.set = set
  offers:set(offer.node, offer)
end
Nodes.save = save

local function subtract(free, demand, count)
  for name, amount in pairs(demand) do free[name] = (free[name] or 0) - amount * count end
end

--- Takes a claim off the offer, and returns its token.
function Nodes.charge(offer, demand, count, isQuick)
  if offer.bundle then return Bundles.charge(offer, demand, count) end
  local ending = isQuick and Nodes.room(offer.free, demand) > 0 and demand.cpu or 0
  if ending > 0 then setEnding(offer, endingOf(offer) + ending) end
  offer.sequence = offer.sequence + 1
  offer.grants[#offer.grants + 1] = { offer.sequence, demand, count, ending }
  subtract(offer.free, demand, count)
  save(offer)
  return offer.sequence
end

--- Records what the calling node has free. Returns its offer, or false if it has lost its lease.
function Nodes.report(report)
  local offer = offers:get(report.node)
  if not offer then return false end
  local unseen, ending = {}, report.ending or 0
  for _, grant in ipairs(offer.grants) do
    if grant[1] > report.seen then
      unseen[#unseen + 1], ending = grant, ending + grant[4]
      subtract(report.free, grant[2], grant[3])
    end
  end
  offer.grants, offer.free, offer.at = unseen, report.free, NOW
  setEnding(offer, ending)
  if report.withheld or offer.reserved or offer.used then Bundles.reconcile(offer, report) end
  save(offer)
  Nodes.caller, offer.unticketed = report.node, report.unticketed
  return offer
end

--- Sends a live node a numbered message. A node that misses one notices the gap, and runs `resync.lua`.
function Nodes.tell(node, message)
  local offer = offers:get(node)
  if not offer then return end
  offer.sequence = offer.sequence + 1
  offers:set(node, offer)
  message.token = offer.sequence
  Notices.send(node, message)
end

--- Tells the node that its attempt no longer holds this task.
function Nodes.revoke(row)
  Nodes.tell(row.node, { kind = "revoke", task = Rows.id(row), claim = row.token })
end

function Nodes.join(node, total, size)
  local offer = {
    node = node, total = total, size = size, free = {}, at = NOW, sequence = 0, grants = {}, set = false,
    ending = 0, endingUntil = 0,
  }
  offers:set(node, offer)
  countSize(offer, 1)
  for _, queue in ipairs(Queues.shared:all()) do Queues.open(queue.name) end
  Notices.broadcast("nodes", node)
end

--- Since when the node has had no claim, bundle or queued task, as its heartbeats found; nil if it has one now.
function Nodes.idleSince(offer)
  if offer.reserved or Claims.any(offer.node) or (Queues.placed:get("node-" .. offer.node) or { ready = 0 }).ready > 0 then
    return nil
  end
  -- Each claim is a numbered message, so one that came and went between two heartbeats still shows.
  local last = (Nodes.records:get(offer.node) or {}).idle
  return last and last.sequence == offer.sequence and last.since or NOW
end

--- The node gets no more work, and what is queued for it is taken back.
function Nodes.drain(offer)
  if offer.draining then return end
  offer.draining = true
  save(offer)
  countSize(offer, -1)
  Chores.add("evacuate", offer.node)
  Bundles.evacuate(offer)
end

function Chores.kinds.evacuate(node)
  local queue = Queues.open("node-" .. node)
  if queue and Lanes.takeBack(queue, function() return true end, 500) then Chores.add("evacuate", node) end
end

--- Ends the node's lease. From here on, none of its attempts can write.
function Nodes.remove(node)
  redis.call("ZREM", Nodes.LEASES, node)
  local offer = offers:get(node)
  if not offer then return end
  Nodes.drain(offer)
  offers:set(node, false)
  Nodes.records:set(node, false)
  for _, token in ipairs(Claims.tokens(node)) do Chores.add("orphan", node, token) end
  Notices.broadcast("nodes", node)
end

function Chores.kinds.orphan(node, token)
  Claims.dissolve(node, token, function(row)
    -- One that was to run ahead cannot have begun in earnest.
    if row.missing > 0 then return Attempts.handBack(row) end
    Attempts.crash(row, Tasks.failureText(row, "TASK_CRASHED", "was on node " .. node .. ", which died"), "charged")
  end)
end
