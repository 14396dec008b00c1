-- Placement groups and their states. Where the bundles go is decided in core/scheduling/group-plan.ts; a script checks
-- that plan against the nodes' offers, and applies all of it or none.
--
--   id, name, strategy, bundles, owner, state, createdAt
--   nodes      the node of each bundle, or ""
--   turn       orders the groups
--   since      when it began to wait for a place
--   prepared   like `nodes`, for bundles that are set aside on nodes whose tasks have yet to clear them

Groups.records = Column.packed("groups")
Groups.names = Column.new("group-names")
Groups.LIVE = PREFIX .. "live-groups"
--- The groups that need a place, in order of precedence.
Groups.WAITING = PREFIX .. "waiting-groups"
--- Counts the times that a group lost bundles. A plan that was made before the last of them is void.
Groups.LOSSES = PREFIX .. "group-losses"

local REMEMBERED_MS = 60 * 60 * 1000

local records = Groups.records

local function save(group, state)
  group.state = state
  records:set(group.id, group)
  Script.spend(1 + #group.bundles / 4)
  Notices.broadcast("group:" .. group.id, state)
end

--- Wakes the placement loop, if it has anything to do.
function Groups.nudge()
  if redis.call("EXISTS", Groups.WAITING) == 1 then Notices.broadcast("placement", "") end
end

local function enqueue(group, state)
  save(group, state)
  redis.call("ZADD", Groups.WAITING, state == "RESCHEDULING" and group.turn - 2 ^ 40 or group.turn, group.id)
  Groups.nudge()
end

local function blank(group)
  local nodes = {}
  for index = 1, #group.bundles do nodes[index] = "" end
  return nodes
end

local function occupy(group, nodes)
  for index, node in ipairs(nodes) do
    if node ~= "" then group.nodes[index] = node end
  end
  save(group, "CREATED")
  Members.wake(group.id)
end

--- Applies a plan for a group that needs a place. Returns false, changing nothing, if some node refuses its share.
local function reserve(group, plan)
  local nodes = {}
  for index, node in ipairs(plan.nodes) do
    if group.nodes[index] ~= "" and group.nodes[index] ~= node then return false end
    nodes[index] = group.nodes[index] == "" and node or ""
  end
  if not Bundles.fit(group, nodes, plan.clearWithinMs) then return false end
  Bundles.reserve(group, nodes, plan.clearWithinMs)
  if not plan.clearWithinMs then
    occupy(group, nodes)
    return true
  end
  group.prepared = nodes
  save(group, group.state == "PENDING" and "PREPARED" or group.state)
  Timers.set(NOW + plan.clearWithinMs, "unprepare", group.id)
  Chores.add("confirm", group.id)
  return true
end

--- Records a new group. `plan` is used if no other group is waiting.
function Groups.create(group, plan)
  group.nodes, group.createdAt, group.since = blank(group), NOW, NOW
  group.turn = redis.call("INCR", PREFIX .. "group-turns")
  redis.call("ZADD", Groups.LIVE, group.turn, group.id)
  if group.name then Groups.names:set(group.name, group.id) end
  if group.owner then Owners.attach(group.owner, "disband", group.id) end
  local placed = plan and redis.call("EXISTS", Groups.WAITING) == 0 and reserve(group, plan)
  if not placed then enqueue(group, "PENDING") end
end

function Groups.place(plan)
  if redis.call("ZSCORE", Groups.WAITING, plan.id) and reserve(records:get(plan.id), plan) then
    redis.call("ZREM", Groups.WAITING, plan.id)
  end
end

--- Ends the preparation, and returns its nodes.
local function endPreparation(group)
  local nodes = group.prepared
  group.prepared = nil
  Timers.clear("unprepare", group.id)
  Bundles.stopClearing(group, nodes)
  return nodes
end

function Chores.kinds.confirm(id)
  local group = records:get(id)
  if group and group.prepared and Bundles.areClear(group, group.prepared) then occupy(group, endPreparation(group)) end
end

function Chores.kinds.unprepare(id)
  local group = records:get(id)
  if not group or not group.prepared then return end
  Bundles.release(group, endPreparation(group))
  enqueue(group, group.state == "PREPARED" and "PENDING" or group.state)
end

--- For a group that has bundles on a node that is dead or draining.
function Chores.kinds.reschedule(id, node)
  local group = records:get(id)
  if not group or group.state == "REMOVED" then return end
  Chores.kinds.unprepare(id)
  local lost, any = blank(group), false
  for index, host in ipairs(group.nodes) do
    if host == node then lost[index], group.nodes[index], any = node, "", true end
  end
  if not any then return end
  Bundles.release(group, lost)
  if group.state == "CREATED" then group.since = NOW end
  redis.call("INCR", Groups.LOSSES)
  enqueue(group, "RESCHEDULING")
end

--- Removes a group. Safe to repeat.
function Chores.kinds.disband(id)
  local group = records:get(id)
  if not group or group.state == "REMOVED" then return end
  if group.prepared then Bundles.release(group, endPreparation(group)) end
  Bundles.release(group, group.nodes)
  group.nodes = blank(group)
  save(group, "REMOVED")
  if group.name then Groups.names:set(group.name, false) end
  if group.owner then Owners.detach(group.owner, "disband", id) end
  redis.call("ZREM", Groups.LIVE, id)
  redis.call("ZREM", Groups.WAITING, id)
  Timers.set(NOW + REMEMBERED_MS, "forgetGroup", id)
  Chores.add("dismiss", id)
  Groups.nudge()
end

function Chores.kinds.forgetGroup(id)
  records:set(id, false)
end

--- The groups that follow `after`, a score in that sorted set, as many as a script may read; and the score to go on from.
function Groups.page(set, after)
  local entries = redis.call("ZRANGEBYSCORE", set, after and "(" .. after or "-inf", "+inf", "WITHSCORES", "LIMIT", 0, 201)
  local groups = {}
  for i = 1, #entries, 2 do
    if #groups == 200 or Script.budget <= 0 then return groups, entries[i - 1] end
    groups[#groups + 1] = records:get(entries[i])
    Script.spend(#groups[#groups].bundles)
  end
  return groups
end
