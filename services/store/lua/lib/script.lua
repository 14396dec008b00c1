-- What every script starts from, and how one that changes tasks ends.
--
-- The modules of this folder are run once for each namespace, and stay loaded. `lua-source.ts` gives them PREFIX (the
-- namespace's key prefix) and some constants, and for each call INPUT (the decoded argument), NOW (Redis's clock, in ms)
-- and MICROS. Nothing may be remembered from one call to the next: a module sets its variables in `Script.eachCall`.

local sub = string.sub
local resets = {}

function Script.eachCall(reset)
  resets[#resets + 1] = reset
end

function Script.begin()
  -- Rows that this call may still visit. What does not fit becomes a chore or a ticket, so no call holds Redis for long.
  Script.budget = 4000
  for i = 1, #resets do resets[i]() end
end

function Script.spend(rows)
  Script.budget = Script.budget - rows
end

--- Calls `command key items...` in slices, because `unpack` fails at 8,000 values.
function Script.callInSlices(command, key, items)
  for from = 1, #items, 2000 do
    redis.call(command, key, unpack(items, from, math.min(from + 1999, #items)))
  end
end

local splits
Script.eachCall(function() splits = {} end)

--- Splits IDs, or other words of one width, that were joined without a separator. Do not change the list that it returns:
--- a task's references and waiters are split at each step of a transition, so the steps share one.
function Script.split(joined, width, first, last)
  local total = #joined / width
  first, last = first or 1, last or total
  local isWhole = first == 1 and last > total - 1
  local words = isWhole and splits[joined]
  if words and #words[1] == width then return words end
  words = {}
  for position = first, last do words[position - first + 1] = sub(joined, (position - 1) * width + 1, position * width) end
  if isWhole and total >= 1 then splits[joined] = words end
  return words
end

--- Ends a script that changed nothing, or that wrote for itself.
function Script.answer(reply)
  return cmsgpack.pack({ reply = reply })
end

--- Ends a transition: follows it through, gives out the work that it made ready, and writes everything.
function Script.finish(reply)
  Chores.run()
  Dispatch.run()
  Totals.flush()
  local chores = Chores.flush()
  Notices.flush()
  Events.flush()
  Profiles.flush()
  Retention.flush()
  Column.flushAll()
  return cmsgpack.pack({ reply = reply, tickets = Queues.issued, chores = chores })
end
