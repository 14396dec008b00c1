-- For each function, how many tasks have ever been submitted, done, failed, cancelled and retried, and how long their
-- attempts waited and ran (core/activity.ts). The totals share the index's column, and so its two commands.

Totals.NAMES = PREFIX .. "counted-functions"
Totals.timings = Column.packed("timings")
Totals.OF_STATE = { [DONE] = "done", [FAILED] = "failed", [CANCELLED] = "cancelled" }

local byProfile
Script.eachCall(function() byProfile = {} end)

function Totals.add(row, counter)
  local counters = byProfile[row.profile]
  if not counters then
    counters = {}
    byProfile[row.profile] = counters
  end
  counters[counter] = (counters[counter] or 0) + 1
end

function Totals.field(name)
  return "totals:" .. name
end

--- The name that a function is counted under: its own, while there is room for more names.
function Totals.nameOf(name)
  if Index.column:get(Totals.field(name)) then return name end
  if redis.call("SCARD", Totals.NAMES) >= MAX_COUNTED_FUNCTIONS then name = OTHER_FUNCTIONS end
  if redis.call("SADD", Totals.NAMES, name) == 1 then Index.column:set(Totals.field(name), {}) end
  return name
end

function Totals.merge(sums, counters)
  for counter, amount in pairs(counters) do sums[counter] = (sums[counter] or 0) + amount end
  return sums
end

function Totals.flush()
  local fields = {}
  for id in pairs(byProfile) do fields[#fields + 1] = Totals.field(Profiles.get(id)["function"]) end
  Index.flush(fields)
  for id, counters in pairs(byProfile) do
    local field = Totals.field(Totals.nameOf(Profiles.get(id)["function"]))
    Index.column:set(field, Totals.merge(Index.column:get(field), counters))
  end
end
