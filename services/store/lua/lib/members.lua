-- The tasks that run in placement groups. A group has a queue for each bundle and demand that they ask for. These have
-- no tickets: the store knows the room in every bundle, and hands work off whenever some comes free.

--- The groups that have ready tasks.
local BACKLOGS = PREFIX .. "group-backlogs"
local STEP = 500

local columns, woken, wokenOrder
Script.eachCall(function() columns, woken, wokenOrder = {}, {}, {} end)

local function setOf(id)
  return PREFIX .. "members:" .. id
end

--- A group's queues that have ready tasks. A queue's name starts with "group-" and its group's ID.
function Members.queuesOf(id)
  columns[id] = columns[id] or Column.packed("group-queues:" .. id)
  return columns[id]
end

--- The first and last position in `group.bundles` that a profile or a queue may use.
local function span(group, wish)
  if wish.bundle < 0 then return 1, #group.bundles end
  return wish.bundle + 1, wish.bundle + 1
end

local function canHold(profile)
  local group = Groups.records:get(profile.group)
  if not group or group.state == "REMOVED" or profile.bundle >= #group.bundles then return false end
  local first, last = span(group, profile)
  for index = first, last do
    if Bundles.canHold(group, index, profile.demand) then return true end
  end
  return false
end

--- Whether tasks with this profile name a group that they can never run in.
function Members.refuses(profile)
  if not profile.group then return false end
  profile.welcome = profile.welcome or canHold(profile)
  return not profile.welcome
end

function Members.enrol(row)
  Rows.setExtra(row, "group", Profiles.get(row.profile).group)
  redis.call("SADD", setOf(row.extra.group), row.key)
end

--- For a member that has just ended.
function Members.settle(row)
  redis.call("SREM", setOf(row.extra.group), row.key)
end

local function expel(row, id)
  local predicate = "was cancelled because its placement group (" .. id .. ") was removed"
  Tasks.abort(row, Tasks.failureText(row, "GROUP_REMOVED", predicate), CANCELLED)
end

--- Ends the tasks of a removed group.
function Chores.kinds.dismiss(id)
  local keys = redis.call("SPOP", setOf(id), STEP)
  Rows.preload(keys)
  Script.spend(#keys * 2)
  for _, key in ipairs(keys) do
    local row = Rows.get(key)
    if row and not Rows.hasEnded(row) then expel(row, id) end
  end
  if #keys == STEP then Chores.add("dismiss", id) elseif #keys > 0 then Members.wake(id) end
end

function Members.queueOf(profile)
  local group, cpu = Groups.records:get(profile.group), 0
  -- A lane of cancelled tasks that was parked can outlast the group's record.
  if group then
    local first, last = span(group, profile)
    for index = first, last do cpu = cpu + (group.bundles[index].cpu or 0) end
  end
  Members.wake(profile.group)
  local blank = { group = profile.group, bundle = profile.bundle, demand = profile.demand, cpus = cpu / UNIT }
  return Queues.open(profile.queue, blank)
end

function Members.isServed(profile)
  return Groups.records:get(profile.group).state == "CREATED"
end

--- Has this script look for room for the group's ready tasks.
function Members.wake(id)
  if not woken[id] then woken[id], wokenOrder[#wokenOrder + 1] = true, id end
end

--- For what no report announces: a script that ran out of budget, or a node that was silent for a while.
function Members.wakeSome()
  for _, id in ipairs(redis.call("SRANDMEMBER", BACKLOGS, 50)) do Members.wake(id) end
end

--- A queue that goes unserved keeps later ones out of its bundles, from 1 to 2 s, 4 to 8 s and so on: in the end for
--- long enough that the small tasks there finish, and yet never stopping for good those that others wait for.
local function isSavingUp(queue)
  local waitedS = (NOW - queue.since) / 1000
  return waitedS >= 1 and math.floor(math.log(waitedS) / math.log(2)) % 2 == 0
end

local function serveQueue(group, queue, saved)
  local first, last = span(group, queue)
  local savesUp = isSavingUp(queue)
  for index = first, last do
    if queue.ready == 0 or Script.budget < -1500 then return end
    local offer = not saved[index] and Bundles.offerOf(group, index)
    if offer and Nodes.room(offer.free, queue.demand) > 0 then
      Dispatch.fill(queue, offer)
    elseif offer and savesUp and Bundles.canHold(group, index, queue.demand) then
      saved[index], savesUp = true, false
    end
  end
end

local function serve(id, queues)
  local group, saved, backlog = Groups.records:get(id), {}, false
  table.sort(queues, function(a, b) return a.since < b.since or (a.since == b.since and a.name < b.name) end)
  for _, queue in ipairs(queues) do
    if group and group.state ~= "REMOVED" then serveQueue(group, queue, saved) end
    if queue.ready > 0 and not (group and group.state == "CREATED") then Lanes.purge(queue) end
    backlog = backlog or queue.ready > 0
  end
  redis.call(backlog and "SADD" or "SREM", BACKLOGS, id)
end

--- Gives the ready tasks of the groups that were woken to bundles that have room.
function Members.dispatch()
  for _, id in ipairs(wokenOrder) do
    for _, stored in ipairs(Members.queuesOf(id):all()) do Queues.open(stored.name) end
  end
  local byGroup = {}
  for _, queue in ipairs(Queues.touched) do
    if queue.group then
      byGroup[queue.group] = byGroup[queue.group] or {}
      table.insert(byGroup[queue.group], queue)
    end
  end
  for _, id in ipairs(wokenOrder) do
    if byGroup[id] then serve(id, byGroup[id]) end
  end
end
