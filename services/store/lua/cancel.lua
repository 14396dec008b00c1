-- Cancels tasks; chores reach their children and dependants. Safe to repeat.
-- Input: keys. Replies { cancelled } with how many were unfinished, or { unknown } with a position, changing nothing.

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
