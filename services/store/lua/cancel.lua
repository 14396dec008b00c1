-- Cancels tasks; chores reach their children and dependants. Safe to repeat.
-- Input: keys, fence (of a running task). Replies { cancelled } with how many were unfinished; or, changing nothing,
-- { unknown } with a position, or { stale }.

if INPUT.fence and not Claims.fenced(INPUT.fence) then return Script.answer({ stale = true }) end

Rows.preload(INPUT.keys)
for i, key in ipairs(INPUT.keys) do
  if not Rows.get(key) then return Script.answer({ unknown = i - 1 }) end
end

local cancelled = 0
for _, key in ipairs(INPUT.keys) do
  local row = Rows.get(key)
  if not Rows.hasEnded(row) then
    Tasks.cancel(row, "was cancelled")
    cancelled = cancelled + 1
  end
end
Script.spend(2 * cancelled)
return Script.finish({ cancelled = cancelled })
