-- Joins a node to the fleet, or renews its lease. Safe to repeat.
-- Input: report, record (for listings), join { total, size }, draining.
-- Replies { dead } to a node that has lost its lease, else { sequence, queues }.

local node = INPUT.report.node
if INPUT.join and not Nodes.isAlive(node) then Nodes.join(node, INPUT.join.total, INPUT.join.size) end
local offer = Nodes.report(INPUT.report)
if not offer then return Script.answer({ dead = true }) end

redis.call("ZADD", Nodes.LEASES, NOW + LEASE_MS, node)
INPUT.record.joinedAt = (Nodes.records:get(node) or {}).joinedAt or NOW
Nodes.records:set(node, INPUT.record)
if INPUT.draining then Nodes.drain(offer) end

local queues = {}
for i, queue in ipairs(Queues.shared:all()) do
  queues[i] = { name = queue.name, demand = queue.demand, waitedMs = queue.ready > 0 and NOW - queue.since or 0 }
end
return Script.finish({ sequence = offer.sequence, draining = offer.draining, queues = queues })
