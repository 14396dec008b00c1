-- Appends what has changed in the totals to each series whose step has passed. Safe from any number of gateways.
-- Input: series, as [stepMs, length]; levels, as [function, backlog, running]. Replies with Redis's time.

local marks = Column.packed("sampled")
local totals

local function readTotals()
  local names, fields, all = redis.call("SMEMBERS", Totals.NAMES), {}, {}
  for i, name in ipairs(names) do fields[i] = Totals.field(name) end
  Index.column:preload(fields)
  Totals.timings:preload(names)
  for i, name in ipairs(names) do
    all[name] = Totals.merge(Index.column:get(fields[i]), Totals.timings:get(name) or {})
  end
  return all
end

local function changesSince(earlier)
  local changes = {}
  for name, counters in pairs(totals) do
    local before, change = earlier[name] or {}, {}
    for counter, amount in pairs(counters) do
      if amount ~= before[counter] then change[counter] = amount - (before[counter] or 0) end
    end
    changes[name] = change
  end
  for _, level in ipairs(INPUT.levels) do
    local change = changes[level[1]] or changes[OTHER_FUNCTIONS]
    if change then Totals.merge(change, { backlog = level[2], running = level[3] }) end
  end
  local functions = {}
  for name, change in pairs(changes) do
    if next(change) then functions[#functions + 1] = { name, change } end
  end
  return functions
end

for _, series in ipairs(INPUT.series) do
  local stepMs, length = unpack(series)
  local list = PREFIX .. "samples:" .. stepMs
  local last = tonumber(redis.call("HGET", marks.key, "at:" .. stepMs)) or NOW - stepMs
  if math.floor(NOW / stepMs) > math.floor(last / stepMs) then
    totals = totals or readTotals()
    local functions = changesSince(marks:get(tostring(stepMs)) or {})
    redis.call("LPUSH", list, cmsgpack.pack({ at = NOW, periodMs = NOW - last, functions = functions }))
    redis.call("LTRIM", list, 0, length - 1)
    redis.call("HSET", marks.key, "at:" .. stepMs, NOW)
    if #functions > 0 then marks:set(tostring(stepMs), totals) end
  end
end
Column.flushAll()
return Script.answer(NOW)
