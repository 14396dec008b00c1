-- Hints to subscribers. Any may be lost; whoever depends on one also reads.

local SUBSCRIBER_LENGTH = 8

local bySubscriber, valueBytesLeft
Script.eachCall(function() bySubscriber, valueBytesLeft = {}, 4 * 1024 * 1024 end)

function Notices.send(subscriber, message)
  redis.call("SPUBLISH", PREFIX .. "to:" .. subscriber, cmsgpack.pack(message))
end

function Notices.broadcast(topic, message)
  redis.call("SPUBLISH", PREFIX .. "all:" .. topic, cmsgpack.pack(message))
end

--- Has the subscriber told when the row ends.
function Notices.watch(row, subscriber)
  for from = 1, #row.watchers, SUBSCRIBER_LENGTH do
    if string.sub(row.watchers, from, from + SUBSCRIBER_LENGTH - 1) == subscriber then return end
  end
  row.watchers = row.watchers .. subscriber
  Rows.save(row)
end

local function tell(subscriber, key, text)
  local list = bySubscriber[subscriber]
  if not list then
    list = {}
    bySubscriber[subscriber] = list
  end
  local length = #list
  list[length + 1], list[length + 2] = key, text
end

--- Sends the row's key, and with it the value when there is only one, which saves the subscriber a read.
function Notices.ended(row)
  local text = row.state == DONE and valueBytesLeft > 0 and Objects.count(row) == 1 and Objects.text(row, 0)
  if text then valueBytesLeft = valueBytesLeft - #text end
  for from = 1, #row.watchers, SUBSCRIBER_LENGTH do
    tell(string.sub(row.watchers, from, from + SUBSCRIBER_LENGTH - 1), row.key, text)
  end
  row.watchers = ""
end

function Notices.flush()
  for subscriber, list in pairs(bySubscriber) do Notices.send(subscriber, list) end
end
