-- What a node's heartbeats say about its attempts (workers/supervisor/outcomes/activity.ts).

Timeline.NODES = PREFIX .. "timeline-nodes"

local KEPT_BEATS = 600
local KEPT_MS = 3600000

--- `previous` is the node's last record, by which a heartbeat that was sent twice is known.
function Timeline.take(node, record, previous, activity)
  record.clockAheadMs = activity.sentAtMs - NOW
  record.beat = activity.beat
  if previous.beat == activity.beat then return end
  for _, timing in ipairs(activity.timings) do
    local name = Totals.nameOf(timing[1])
    Totals.timings:set(name, Totals.merge(Totals.timings:get(name) or {}, timing[2]))
  end
  if #activity.ended == 0 and #activity.running == 0 then return end
  local function block(spans) return cmsgpack.pack({ at = NOW, sentAtMs = activity.sentAtMs, spans = spans }) end
  redis.call("ZADD", Timeline.NODES, NOW, node)
  redis.call("ZREMRANGEBYSCORE", Timeline.NODES, "-inf", NOW - KEPT_MS)
  redis.call("SET", PREFIX .. "timeline-running:" .. node, block(activity.running), "PX", LEASE_MS)
  if #activity.ended == 0 then return end
  local list = PREFIX .. "timeline:" .. node
  redis.call("LPUSH", list, block(activity.ended))
  redis.call("LTRIM", list, 0, KEPT_BEATS - 1)
  redis.call("PEXPIRE", list, KEPT_MS)
end
