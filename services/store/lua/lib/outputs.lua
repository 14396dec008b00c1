-- What a task gives out while it runs.
--
-- A row's extra: items (how many; each is an object, listed in `items:KEY`), cuts (the positions from which retries
-- replaced them, latest first), logs (entries ever written to `logs:KEY`), logBytes, progress.

local LOG_BYTES = 256 * 1024
local STEP = 1000

function Outputs.itemsOf(key)
  return PREFIX .. "items:" .. key
end

function Outputs.logsOf(key)
  return PREFIX .. "logs:" .. key
end

function Outputs.announce(row)
  Notices.broadcast("output:" .. row.key, true)
end

--- Takes log entries and progress from the attempt that holds the row.
function Outputs.note(row, logs, progress)
  if progress then Rows.setExtra(row, "progress", progress) end
  if #logs > 0 then
    local list, bytes = Outputs.logsOf(row.key), row.extra.logBytes or 0
    for _, entry in ipairs(logs) do bytes = bytes + #entry end
    Script.callInSlices("RPUSH", list, logs)
    while bytes > LOG_BYTES do bytes = bytes - #redis.call("LPOP", list) end
    Rows.setExtra(row, "logs", (row.extra.logs or 0) + #logs)
    Rows.setExtra(row, "logBytes", bytes)
  end
  Outputs.announce(row)
end

--- Lets go of the items from this position on.
function Outputs.cutItems(row, position)
  local list = Outputs.itemsOf(row.key)
  local count = (row.extra.items or 0) - position
  if count > STEP and position == 0 then
    -- Too many for one script, and the list may be needed again at once.
    local aside = list .. ":" .. NOW .. ":" .. MICROS
    redis.call("RENAME", list, aside)
    Chores.add("dropItems", aside)
  elseif count > 0 then
    Retention.unpinLater(table.concat(redis.call("RPOP", list, count)))
  end
  Rows.setExtra(row, "items", position > 0 and position or nil)
end

function Chores.kinds.dropItems(list)
  local ids = redis.call("LPOP", list, STEP)
  if not ids then return end
  Retention.unpinLater(table.concat(ids))
  Chores.add("dropItems", list)
end
