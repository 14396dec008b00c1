-- Reads actors. Changes nothing.
-- Input: key, name or cursor. Replies { cursor, actors }, each with its row, profile, failure and queued calls.

local keys, cursor = { INPUT.key or INPUT.name and Actors.names:get(INPUT.name) or nil }, "0"
if INPUT.cursor then cursor, keys = unpack(redis.call("SSCAN", Actors.ALL, INPUT.cursor, "COUNT", 500)) end

local actors = {}
Rows.preload(keys)
for _, key in ipairs(keys) do
  local row = Rows.get(key)
  if row and row.extra.life then
    actors[#actors + 1] = {
      row = row,
      profileText = Profiles.get(row.profile).text,
      failure = row.state > DONE and Objects.failure(row) or nil,
      queued = redis.call("ZCARD", Actors.mailboxOf(key)),
    }
  end
end
return Script.answer({ cursor = cursor, actors = actors })
