-- The log of state changes that WatchTasks follows. It is written only while somebody watches, or lately did.

Events.LOG = PREFIX .. "events"
--- Exists while the log is written: `epoch` names this run of it, and `count` is how many changes it has had.
Events.WATCH = PREFIX .. "watch"

local KEPT = 200000

local watched, changes
Script.eachCall(function() watched, changes = nil, {} end)

--- `state,ID,node,function`
function Events.describe(row)
  return row.state .. "," .. Rows.id(row) .. "," .. row.node .. "," .. Profiles.get(row.profile)["function"]
end

function Events.record(row)
  if watched == nil then watched = redis.call("EXISTS", Events.WATCH) == 1 end
  if watched then changes[#changes + 1] = Events.describe(row) end
end

function Events.flush()
  if #changes == 0 then return end
  Script.callInSlices("RPUSH", Events.LOG, changes)
  redis.call("LTRIM", Events.LOG, -KEPT, -1)
  redis.call("PEXPIRE", Events.LOG, redis.call("PTTL", Events.WATCH))
  Notices.broadcast("events", redis.call("HINCRBY", Events.WATCH, "count", #changes))
end
