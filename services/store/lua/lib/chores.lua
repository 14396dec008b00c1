-- The consequences of a transition, which can be many: 100,000 dependants, or a failure down a long chain.
-- A script does as many as its budget allows and stores the rest. Its caller runs `chores.lua` until none is left, and
-- the gateways' maintenance loop does if the caller died.

--- By name; each module adds its own. A chore takes up to two arguments, and tolerates any state that it finds.
Chores.kinds = {}

local STORED = PREFIX .. "chores"
local PER_ENTRY = 200

local queue, first, last
Script.eachCall(function() queue, first, last = {}, 1, 0 end)

function Chores.add(kind, a, b)
  last = last + 1
  queue[last] = { kind, a, b }
end

function Chores.run()
  while first <= last and Script.budget > 0 do
    local chore = queue[first]
    first = first + 1
    Script.spend(1)
    Chores.kinds[chore[1]](chore[2], chore[3])
  end
end

--- Runs stored chores. Returns whether any are left in the store.
function Chores.resume()
  while Script.budget > 0 do
    local entry = redis.call("LPOP", STORED)
    if not entry then return false end
    for _, chore in ipairs(cmsgpack.unpack(entry)) do Chores.add(chore[1], chore[2], chore[3]) end
    Chores.run()
  end
  return true
end

--- Returns whether it stored any.
function Chores.flush()
  for from = first, last, PER_ENTRY do
    redis.call("RPUSH", STORED, cmsgpack.pack({ unpack(queue, from, math.min(from + PER_ENTRY - 1, last)) }))
  end
  return first <= last
end
