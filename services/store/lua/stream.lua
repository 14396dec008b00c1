-- Opens, saves or resets a dataflow's stream. A stream pins one put, its checkpoint. Safe to repeat.
-- Input: name, and either `reset`, or `fence` with `taskId` and `limit` (to open) or `checkpoint` and `progress` (to save).

local streams = Column.packed("streams")
local stream = streams:get(INPUT.name)

local function letGo()
  if stream and stream.checkpoint then Retention.unpin(Rows.get(stream.checkpoint)) end
end

--- Cancels the task that opened the stream last, unless it is the one with this key.
local function stop(why, spared)
  local row = stream and stream.key ~= spared and Rows.get(stream.key)
  if row and not Rows.hasEnded(row) then Tasks.cancel(row, "was cancelled, because its stream was " .. why) end
end

if INPUT.reset then
  stop("reset")
  letGo()
  streams:set(INPUT.name, false)
  return Script.finish({})
end

if not Claims.fenced(INPUT.fence) then return Script.answer({ refused = "stale" }) end

if INPUT.checkpoint then
  if not stream or stream.key ~= INPUT.fence.key then return Script.answer({ refused = "taken" }) end
  local row = Rows.get(INPUT.checkpoint)
  if not row or row.keep == Rows.KEEP.DROPPED then return Script.answer({ refused = "expired" }) end
  -- Redis never rolls a script back, so every refusal of a save sits above this line.
  Retention.pin(row)
  letGo()
  stream.checkpoint, stream.progress, stream.savedAt = INPUT.checkpoint, INPUT.progress, NOW
else
  if not stream and redis.call("HLEN", streams.key) >= INPUT.limit then return Script.answer({ refused = "full" }) end
  stop("started again by another call", INPUT.fence.key)
  stream = stream or {}
  stream.key, stream.taskId = INPUT.fence.key, INPUT.taskId
end
streams:set(INPUT.name, stream)
return Script.finish({ checkpoint = stream.checkpoint })
