-- Reads what a listing shows of tasks. Changes nothing.
-- Input: keys. Replies, for each, false or [head, state, function, version, node, attempts, submitted, started, ended,
-- chapter, missing, failure].

local summaries = {}
Rows.preload(INPUT.keys)
for i, key in ipairs(INPUT.keys) do
  local row = Rows.get(key)
  local profile = row and Profiles.get(row.profile)
  summaries[i] = row and {
    row.head, row.state, profile["function"], profile.version, row.node, row.attempts,
    row.submittedAt, row.startedAt, row.endedAt, row.chapter, row.missing,
    row.state > DONE and Objects.failure(row) or nil,
  }
end
return Script.answer(summaries)
