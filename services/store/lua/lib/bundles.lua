-- What placement groups have of each node. It is kept in the node's offer, so that reserving a bundle and granting a
-- claim can never both take the same room. These fields of an offer are absent when they are empty:
--
--   reserved       the sum of its bundles. It is not part of `free`.
--   used           by bundle ("GROUP:INDEX"): what its tasks hold
--   bundleGrants   [token, bundle, demand, count] for each claim in a bundle that the node has not yet seen
--   lingering      bundles that were released while their tasks ran. What these still hold is not free.
--   clearing       the groups that wait for tasks here to end
--
-- An actor in a bundle takes its slot from the node, like any other actor.
-- `nodes` is always a list with a node, or "", for each of the group's bundles.

local function groupsOn(node)
  return PREFIX .. "groups-on:" .. node
end

local function add(sum, change, times)
  for name, amount in pairs(change) do sum[name] = (sum[name] or 0) + amount * times end
  return sum
end

--- Sets one entry of a table in the offer, which exists only while it has entries.
local function setEntry(offer, field, key, value)
  local entries = offer[field] or {}
  entries[key] = value
  offer[field] = next(entries) and entries or nil
end

local function keyOf(group, index)
  return group.id .. ":" .. (index - 1)
end

--- By node: the sum of its bundles.
local function sharesOf(group, nodes)
  local shares = {}
  for index, node in ipairs(nodes) do
    if node ~= "" then shares[node] = add(shares[node] or {}, group.bundles[index], 1) end
  end
  return shares
end

local function changeReserved(offer, share, sign)
  for name, amount in pairs(share) do
    local total = (offer.reserved and offer.reserved[name] or 0) + sign * amount
    setEntry(offer, "reserved", name, total > 0 and total or nil)
  end
  add(offer.free, share, -sign)
  Nodes.save(offer)
  Nodes.tell(offer.node, { kind = "reserved", reserved = offer.reserved })
end

--- Whether every node has its share free; with `clearing`, whether it will when its tasks have ended.
function Bundles.fit(group, nodes, clearing)
  for node, share in pairs(sharesOf(group, nodes)) do
    local offer = Nodes.standingOffer(node)
    if not offer then return false end
    local unreserved = add(add({}, offer.total, 1), offer.reserved or {}, -1)
    if Nodes.room(unreserved, share) == 0 or not (clearing or Nodes.room(offer.free, share) > 0) then return false end
  end
  return true
end

function Bundles.reserve(group, nodes, clearing)
  for node, share in pairs(sharesOf(group, nodes)) do
    local offer = Nodes.offers:get(node)
    if clearing then setEntry(offer, "clearing", group.id, true) end
    changeReserved(offer, share, 1)
    redis.call("SADD", groupsOn(node), group.id)
  end
end

function Bundles.areClear(group, nodes)
  for node, share in pairs(sharesOf(group, nodes)) do
    local offer = Nodes.standingOffer(node)
    for name in pairs(share) do
      if not offer or offer.free[name] < 0 then return false end
    end
  end
  return true
end

function Bundles.stopClearing(group, nodes)
  for node in pairs(sharesOf(group, nodes)) do
    local offer = Nodes.offers:get(node)
    if offer then
      setEntry(offer, "clearing", group.id, nil)
      Nodes.save(offer)
    end
  end
end

function Bundles.release(group, nodes)
  local stays = {}
  for index, node in ipairs(nodes) do
    local offer, key = node ~= "" and Nodes.offers:get(node), keyOf(group, index)
    if offer and offer.used and offer.used[key] then
      setEntry(offer, "lingering", key, true)
      add(offer.free, offer.used[key], -1)
    end
    if node == "" then stays[group.nodes[index]] = true end
  end
  for node, share in pairs(sharesOf(group, nodes)) do
    local offer = Nodes.offers:get(node)
    if offer then changeReserved(offer, share, -1) end
    if not stays[node] then redis.call("SREM", groupsOn(node), group.id) end
  end
end

--- For a node that takes no more work.
function Bundles.evacuate(offer)
  if not offer.reserved then return end
  -- From now, and not only when the chores have run, new groups must let these go first.
  redis.call("INCR", Groups.LOSSES)
  for _, id in ipairs(redis.call("SMEMBERS", groupsOn(offer.node))) do Chores.add("reschedule", id, offer.node) end
end

function Bundles.canHold(group, index, demand)
  return Nodes.room(add({ [ACTOR_SLOTS] = math.huge }, group.bundles[index], 1), demand) > 0
end

--- The room in one bundle, in the form of a node's offer; nothing while the bundle has no node that takes work.
function Bundles.offerOf(group, index)
  local host = group.nodes[index] ~= "" and Nodes.standingOffer(group.nodes[index])
  if not host then return nil end
  local key = keyOf(group, index)
  local free = add(add({}, group.bundles[index], 1), host.used and host.used[key] or {}, -1)
  free[ACTOR_SLOTS] = host.free[ACTOR_SLOTS]
  return { node = host.node, bundle = key, free = free, host = host }
end

local function use(offer, bundle, demand, count)
  setEntry(offer, "used", bundle, add(offer.used and offer.used[bundle] or {}, demand, count))
end

--- Takes a claim off a bundle's offer, and returns its token.
function Bundles.charge(room, demand, count)
  local host = room.host
  host.sequence = host.sequence + 1
  host.bundleGrants = host.bundleGrants or {}
  table.insert(host.bundleGrants, { host.sequence, room.bundle, demand, count })
  use(host, room.bundle, demand, count)
  add(room.free, demand, -count)
  host.free[ACTOR_SLOTS] = room.free[ACTOR_SLOTS]
  Nodes.save(host)
  return host.sequence
end

--- Corrects an offer that has just been taken from the node's report: the node may not yet know what is reserved.
function Bundles.reconcile(offer, report)
  local before, unseen = offer.used or {}, {}
  offer.used = report.used
  for _, grant in ipairs(offer.bundleGrants or {}) do
    if grant[1] > report.seen then
      unseen[#unseen + 1] = grant
      use(offer, grant[2], grant[3], grant[4])
    end
  end
  offer.bundleGrants = unseen[1] and unseen
  add(add(offer.free, report.withheld or {}, 1), offer.reserved or {}, -1)

  local used = offer.used or {}
  for bundle in pairs(offer.lingering or {}) do
    if not used[bundle] then setEntry(offer, "lingering", bundle, nil) end
  end
  for bundle, held in pairs(used) do
    add(offer.free, offer.lingering and offer.lingering[bundle] and held or { [ACTOR_SLOTS] = held[ACTOR_SLOTS] }, -1)
  end
  for bundle, held in pairs(before) do
    local now = used[bundle] or {}
    for name, amount in pairs(held) do
      if (now[name] or 0) < amount then Members.wake(string.match(bundle, "^%x+")) end
    end
  end
  for id in pairs(offer.clearing or {}) do Chores.add("confirm", id) end
end
