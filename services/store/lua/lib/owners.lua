-- What ends with its creator. An owner is named like a row: it is a task, which owns until it has ended, or else a
-- client, which owns while it renews its lease.

local LEASES = PREFIX .. "owner-leases"
local STEP = 100

local lengths = Column.new("owner-lease-lengths")

local function setOf(owner)
  return PREFIX .. "owned:" .. owner
end

function Owners.renew(owner, leaseMs)
  if Rows.get(owner) then return end
  redis.call("ZADD", LEASES, NOW + leaseMs, owner)
  lengths:set(owner, leaseMs)
end

--- Has the chore run when the owner ends, or now if it has. The argument is text. Safe to repeat.
function Owners.attach(owner, kind, argument)
  local row = Rows.get(owner)
  if row and Rows.hasEnded(row) then return Chores.add(kind, argument) end
  if row then
    Rows.setExtra(row, "owner", true)
  elseif not lengths:get(owner) then
    Owners.renew(owner, OWNER_LEASE_MS)
  end
  redis.call("SADD", setOf(owner), kind .. ":" .. argument)
end

function Owners.detach(owner, kind, argument)
  redis.call("SREM", setOf(owner), kind .. ":" .. argument)
end

--- For a task that has just ended.
function Owners.settle(row)
  Rows.setExtra(row, "owner", nil)
  Chores.add("bereave", row.key)
end

function Owners.release(owner)
  if redis.call("ZREM", LEASES, owner) == 0 then return end
  lengths:set(owner, false)
  Chores.add("bereave", owner)
end

function Chores.kinds.bereave(owner)
  local owned = redis.call("SPOP", setOf(owner), STEP)
  for _, entry in ipairs(owned) do Chores.add(string.match(entry, "^([^:]+):(.*)$")) end
  if #owned == STEP then Chores.add("bereave", owner) end
end

--- Ends the leases that have run out. After an `outage`, each has its whole length again.
function Owners.expire(outage)
  local RESUMED = PREFIX .. "owners-resumed-at"
  if outage then redis.call("SET", RESUMED, NOW) end
  for _, owner in ipairs(redis.call("ZRANGEBYSCORE", LEASES, "-inf", NOW, "LIMIT", 0, 500)) do
    local graceEnd = (tonumber(redis.call("GET", RESUMED)) or 0) + tonumber(lengths:get(owner))
    if graceEnd > NOW then redis.call("ZADD", LEASES, graceEnd, owner) else Owners.release(owner) end
  end
end

function Owners.anyLeases()
  return redis.call("EXISTS", LEASES) == 1
end
