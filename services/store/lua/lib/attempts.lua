-- How an attempt ends when it has no result.

--- By row: its latest failed attempts, as [number, node, token, started, ended, failure].
Attempts.history = Column.packed("attempts")

local HISTORY_LENGTH = 19

local function keep(row, endedAt, failure)
  local history = row.extra.history and Attempts.history:get(row.key) or {}
  if #history == HISTORY_LENGTH then table.remove(history, 1) end
  history[#history + 1] = { row.attempts - 1, row.node, row.token, row.startedAt, endedAt, failure }
  Attempts.history:set(row.key, history)
  Rows.setExtra(row, "history", true)
end

local function remember(row, failure)
  keep(row, NOW, failure)
  Totals.add(row, "retried")
end

--- For a failed task that is to run again.
function Attempts.rememberLast(row)
  local history = row.extra.history and Attempts.history:get(row.key) or {}
  local isKept = #history > 0 and history[#history][1] == row.attempts - 1
  if row.extra.returned or row.startedAt == 0 or isKept then return end
  keep(row, row.endedAt, Objects.failure(row))
  Totals.add(row, "retried")
end

--- Uses up one of the allowance; -1 has no end. Returns whether there was one.
local function spend(row, counter, allowance)
  local used = row.extra[counter] or 0
  if allowance >= 0 and used >= allowance then return false end
  Rows.setExtra(row, counter, used + 1)
  return true
end

--- For a task that was claimed and never started. It counts as no attempt.
function Attempts.handBack(row)
  row.attempts, row.startedAt = row.attempts - 1, 0
  -- Its timer may have fired while it was claimed.
  Deadlines.arm(row)
  if row.extra.metered then Throttles.meter(row, true) end
  if row.missing == 0 then return Tasks.ready(row, true) end
  row.node = ""
  Tasks.move(row, WAITING, WAIT.ARGUMENTS)
end

--- The function threw or timed out. With no `retryInMs` the error said not to retry.
--- With `toldToWait` the error named that time, which then holds for all tasks under the same key or limits.
function Attempts.fail(row, failure, retryInMs, toldToWait)
  local profile = Profiles.get(row.profile)
  if toldToWait and (row.extra.limitKey or profile.limits) then
    Throttles.pause(profile["function"], row.extra.limitKey, NOW + retryInMs)
  end
  if not retryInMs or not spend(row, "failures", profile.retries) then
    return Tasks.fail(row, failure)
  end
  remember(row, failure)
  Rows.setExtra(row, "notBefore", NOW + retryInMs)
  Tasks.ready(row, true)
end

--- The process died under the task. `blame` is "charged" if it uses up a crash retry, "suspect" if it may have caused
--- the crash together with others, so that it runs alone next time, and "blameless" otherwise.
function Attempts.crash(row, failure, blame)
  local allowance = Profiles.get(row.profile).crashRetries
  if allowance == 0 or (blame == "charged" and not spend(row, "crashes", allowance)) then
    return (row.extra.actor and Actors.lose or Tasks.fail)(row, failure)
  end
  remember(row, failure)
  -- An actor may restart without limit, and one that crashes as it starts must not keep a CPU busy with that.
  if row.extra.life and NOW - row.startedAt < 1000 and (row.extra.crashes or 0) > 1 then
    Rows.setExtra(row, "notBefore", NOW + math.min(row.extra.crashes * 20, 1000))
  end
  if blame == "suspect" then Rows.setExtra(row, "alone", true) end
  Tasks.ready(row, true)
end
