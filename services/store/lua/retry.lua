-- Revives failed and cancelled tasks (lib/retries.lua). Safe to repeat.
-- Input: keys, named (false for their ancestors), order, moves, fence.
-- Replies "stale", or for as many of the keys as its budget allows with "retried" or the obstacle.

if INPUT.fence and not Claims.fenced(INPUT.fence) then return Script.answer("stale") end
if INPUT.moves then Retries.planMoves(INPUT.order, INPUT.moves) end
Rows.preload(INPUT.keys)
local words = {}
for i, key in ipairs(INPUT.keys) do
  if Script.budget <= 0 then break end
  local row = Rows.get(key)
  if row and row.extra.revived == INPUT.order then
    words[i] = "retried"
    Rows.setExtra(row, "pulls", true)
  elseif row and not INPUT.named and Retries.mustBeNamed(row) then
    words[i] = "not-failed"
  else
    words[i] = not row and "unknown" or Retries.obstacle(row, INPUT.order) or "retried"
    if words[i] == "retried" then Retries.revive(row, INPUT.order, true) end
  end
end
return Script.finish(words)
