-- Joins a node to the fleet, or renews its lease. Safe to repeat.
-- Input: report, record (for listings), activity, join { total, size }, draining.
-- Replies { dead } to a node that has lost its lease, else { sequence, reserved, queues, restMs }.

-- Heartbeats are most of what an idle fleet costs Redis. So in a large one, a node that has been idle since its last
-- waits this much longer for the next, and its lease and its offer last longer by as much.
local LARGE_FLEET, REST_MS = 32, 2000

local node = INPUT.report.node
if INPUT.join and not Nodes.isAlive(node) then Nodes.join(node, INPUT.join.total, INPUT.join.size) end
local offer = Nodes.report(INPUT.report)
if not offer then return Script.answer({ dead = true }) end

local idleSince = Nodes.idleSince(offer)
local restMs = (idleSince or NOW) < NOW and redis.call("ZCARD", Nodes.LEASES) > LARGE_FLEET and REST_MS or 0
redis.call("ZADD", Nodes.LEASES, NOW + LEASE_MS + restMs, node)
offer.at = NOW + restMs
INPUT.record.idle = { since = idleSince, sequence = offer.sequence }
local previous = Nodes.records:get(node) or {}
INPUT.record.joinedAt = previous.joinedAt or NOW
if INPUT.activity then Timeline.take(node, INPUT.record, previous, INPUT.activity) end
Nodes.records:set(node, INPUT.record)
if INPUT.draining then Nodes.drain(offer) end

local queues = {}
for i, queue in ipairs(Queues.shared:all()) do
  queues[i] = { name = queue.name, demand = queue.demand, waitedMs = queue.ready > 0 and NOW - queue.since or 0 }
end
local own = Queues.placed:get("node-" .. node)
local lane = own and own.ready > 0 and Lanes.next(Queues.open(own.name), function() return true end)
if lane then queues[#queues + 1] = { name = own.name, demand = lane.profile.demand, waitedMs = NOW - own.since } end
return Script.finish({
  sequence = offer.sequence, draining = offer.draining, reserved = offer.reserved, queues = queues, restMs = restMs,
})
