-- When a task may start, and by when it must.

--- Sets the timer of a task that has a deadline and has not started.
function Deadlines.arm(row)
  if row.extra.deadline and row.attempts == 0 then Timers.set(row.extra.deadline + 1, "deadline", row.key) end
end

--- For a task that has just been recorded: turns its durations into times on Redis's clock.
function Deadlines.set(row)
  local extra = row.extra
  if extra.delayMs then extra.notBefore, extra.delayMs = math.max(extra.notBefore or 0, NOW + extra.delayMs), nil end
  if extra.startWithinMs then
    local deadline = math.max(extra.notBefore or 0, NOW) + extra.startWithinMs
    extra.deadline, extra.startWithinMs = math.min(extra.deadline or deadline, deadline), nil
  end
  Deadlines.arm(row)
end

--- Fails the task if it has not started and now never may. Returns whether it did.
function Deadlines.enforce(row)
  if row.attempts > 0 or NOW <= row.extra.deadline then return false end
  Tasks.fail(row, Tasks.failureText(row, "DEADLINE_MISSED", "did not start by its deadline"))
  return true
end

function Chores.kinds.deadline(key)
  local row = Rows.get(key)
  if row and not Rows.hasEnded(row) and row.wait ~= WAIT.RETURNED_REF then Deadlines.enforce(row) end
end
