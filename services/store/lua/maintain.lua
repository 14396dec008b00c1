-- What must happen as time passes: ends expired leases, fires timers, takes back work from busy nodes, and runs chores
-- that a dead caller left. Safe from any number of gateways.
-- Replies { nextTimerMs, chores }.

-- A gap this long between two runs means that Redis or every gateway was away. The nodes may have been unable to renew.
local OUTAGE_MS = 2500

local function expireLeases()
  local leases = redis.call("ZRANGE", Nodes.LEASES, 0, 0)
  if #leases == 0 and not Owners.anyLeases() then return end
  local lastRun = tonumber(redis.call("SET", PREFIX .. "maintained-at", NOW, "GET")) or NOW
  local outage = NOW - lastRun > OUTAGE_MS
  Owners.expire(outage)
  for _, node in ipairs(redis.call("ZRANGEBYSCORE", Nodes.LEASES, "-inf", outage and "+inf" or NOW)) do
    if outage then redis.call("ZADD", Nodes.LEASES, NOW + LEASE_MS, node) else Nodes.remove(node) end
  end
end

local function purgeUnservedQueues()
  for _, stored in ipairs(Queues.shared:all()) do
    if stored.ready > 0 and Nodes.countHolding(stored.demand) == 0 then Lanes.purge(Queues.open(stored.name)) end
  end
end

expireLeases()
Timers.fire()
Chores.run()
Routing.takeBack()
purgeUnservedQueues()
Members.wakeSome()
local chores = Chores.resume()
return Script.finish({ nextTimerMs = Timers.untilNext(), chores = chores })
