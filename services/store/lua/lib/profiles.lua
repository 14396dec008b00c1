-- What many tasks have in common (core/tasks/profile.ts), and how many of each are in each state.

Profiles.ID_LENGTH = 10

local texts = Column.new("profiles")
local parsed
Script.eachCall(function() parsed = {} end)

--- The profile, with its `id` and `text`; nil once no row has it and it has been collected.
function Profiles.get(id)
  local profile = parsed[id]
  if profile then return profile end
  local text = texts:get(id)
  if not text then return nil end
  profile = cjson.decode(text)
  profile.id, profile.text, profile.moves = id, text, {}
  parsed[id] = profile
  return profile
end

function Profiles.ensure(id, text)
  if not texts:get(id) then
    texts:set(id, text)
    Deployments.count(Profiles.get(id).version, 1)
  end
  return Profiles.get(id)
end

--- Counts a task's move. A new task has no `from`, and an erased one no `to`.
function Profiles.count(id, from, to)
  local moves = (parsed[id] or Profiles.get(id)).moves
  if from then moves[from] = (moves[from] or 0) - 1 end
  if to then moves[to] = (moves[to] or 0) + 1 end
end

--- Forgets profiles that no row has. Returns the next HSCAN cursor.
function Profiles.collect(cursor)
  local page = redis.call("HSCAN", texts.key, cursor, "COUNT", 100)
  for i = 1, #page[2], 2 do
    local id, used = page[2][i], false
    for _, state in pairs(STATE) do
      used = used or redis.call("HEXISTS", PREFIX .. "counts", id .. ":" .. state) == 1
    end
    if not used and not parsed[id] and texts:get(id) then
      Deployments.count(cjson.decode(page[2][i + 1]).version, -1)
      texts:set(id, false)
    end
  end
  return page[1]
end

function Profiles.flush()
  for id, profile in pairs(parsed) do
    for state, change in pairs(profile.moves) do
      local field = id .. ":" .. state
      if change ~= 0 and redis.call("HINCRBY", PREFIX .. "counts", field, change) == 0 then
        redis.call("HDEL", PREFIX .. "counts", field)
      end
    end
  end
end
