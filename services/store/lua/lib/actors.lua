-- Actors. An actor's life is a task that stays RUNNING; its attempt is the incarnation, and its node the home.
-- A call is a task whose `extra.actor` is the life's key. Ready calls wait in the actor's mailbox, ordered by
-- `extra.turn`, so one that is handed back or retried keeps its place. They are claimed for the home directly.
--
-- A life's extra: life (true), name, creator, turns (calls admitted so far), inFlight, pausedUntil, stateHolds.

Actors.names = Column.new("actor-names")
--- By life: a durable actor's state, as a stored text.
Actors.states = Column.new("actor-states")
Actors.ALL = PREFIX .. "actors"

local STEP = 500

local arrivals, touched, touchOrder, holding
Script.eachCall(function() arrivals, touched, touchOrder, holding = {}, {}, {}, {} end)

function Actors.mailboxOf(key)
  return PREFIX .. "mailbox:" .. key
end

--- One caller's calls, from the first that lacks an argument.
local function heldListOf(call)
  return PREFIX .. "held:" .. call.extra.actor .. ":" .. call.extra.caller
end

function Actors.firstHeld(call)
  return redis.call("LINDEX", heldListOf(call), 0)
end

local function touch(key)
  if not touched[key] then touched[key], touchOrder[#touchOrder + 1] = true, key end
end

local function change(life, name, by)
  Rows.setExtra(life, name, (life.extra[name] or 0) + by)
  return life.extra[name]
end

--- For a life that has just been recorded.
function Actors.register(life)
  redis.call("SADD", Actors.ALL, life.key)
  if life.extra.name then Actors.names:set(life.extra.name, life.key) end
  if life.extra.creator then Owners.attach(life.extra.creator, "disown", life.key) end
end

function Chores.kinds.disown(key)
  local life = Rows.get(key)
  if life and not Rows.hasEnded(life) then Tasks.cancel(life, "ended with its creator") end
end

--- For a call that has just been recorded: it pins the life until it ends, and queues behind its caller's earlier calls
--- if it or they must wait.
function Actors.admit(call, mayWait)
  Retention.pin(Rows.get(call.extra.actor))
  local list = heldListOf(call)
  if holding[list] == nil then holding[list] = redis.call("EXISTS", list) == 1 end
  if not mayWait and not holding[list] then return Rows.setExtra(call, "caller", nil) end
  holding[list] = true
  redis.call("RPUSH", list, call.key)
end

local function bury(call, life)
  Retention.holdAll(call, Objects.returnId(life, 0))
  Tasks.fail(call, "a" .. life.key)
end

--- Tasks.ready for a call.
function Actors.ready(call)
  local life = Rows.get(call.extra.actor)
  if Rows.hasEnded(life) then return bury(call, life) end
  if call.extra.caller then
    Tasks.move(call, WAITING, WAIT.ORDER)
    return Chores.add("release", heldListOf(call))
  end
  if not call.extra.turn then Rows.setExtra(call, "turn", change(life, "turns", 1)) end
  -- A retry keeps its place, so the calls behind it wait out its backoff too.
  if (call.extra.notBefore or 0) > NOW then
    Rows.setExtra(life, "pausedUntil", call.extra.notBefore)
    Timers.set(call.extra.notBefore, "mail", life.key)
  end
  local list = arrivals[life.key] or {}
  arrivals[life.key], list[#list + 1], list[#list + 2] = list, call.extra.turn, call.key
  call.readyAt, call.node = NOW, life.state == RUNNING and life.node or ""
  Tasks.move(call, life.state == RUNNING and SCHEDULED or WAITING, WAIT.TURN)
  if life.wait == WAIT.ASLEEP then Tasks.ready(life) end
  touch(life.key)
end

function Chores.kinds.mail(key)
  touch(key)
end

--- Lets a caller's held calls into the mailbox, up to the first that still lacks an argument.
function Chores.kinds.release(list)
  holding[list] = nil
  for _ = 1, STEP do
    local key = redis.call("LINDEX", list, 0)
    local call = key and Rows.get(key)
    if not key or (call and call.wait == WAIT.ARGUMENTS) then return end
    redis.call("LPOP", list)
    Script.spend(1)
    if call and call.wait == WAIT.ORDER then
      Rows.setExtra(call, "caller", nil)
      Actors.ready(call)
    end
  end
  Chores.add("release", list)
end

--- For a call that is no longer RUNNING.
function Actors.landed(call)
  change(Rows.get(call.extra.actor), "inFlight", -1)
  touch(call.extra.actor)
end

--- For a life or a call that has just ended.
function Actors.settle(row)
  if row.extra.actor then Retention.unpin(Rows.get(row.extra.actor)) end
  if row.extra.caller then return Chores.add("release", heldListOf(row)) end
  if not row.extra.life then return end
  redis.call("SREM", Actors.ALL, row.key)
  if row.extra.name then Actors.names:set(row.extra.name, false) end
  if row.extra.creator then Owners.detach(row.extra.creator, "disown", row.key) end
  Actors.saveState(row, false)
  touch(row.key)
end

--- Whether the incarnation that was given this running call is still the actor's.
function Actors.isCurrent(call)
  local life = Rows.get(call.extra.actor)
  return life.state == RUNNING and life.node == call.node and life.token < call.token
end

--- For a call that its incarnation died under, and that may not be retried.
function Actors.lose(call, failure)
  local life = Rows.get(call.extra.actor)
  if Rows.hasEnded(life) then return bury(call, life) end
  local crash = cjson.decode(string.sub(failure, 2))
  crash.reason = "ACTOR_DIED"
  Tasks.fail(call, "e" .. cjson.encode(crash))
end

--- Replaces the state, and the pins on the objects that it refers to. False deletes it.
function Actors.saveState(life, text, holds)
  local old = Actors.states:get(life.key)
  if old then Blobs.discard(old) end
  if text then Blobs.adopt(text) end
  if text or old then Actors.states:set(life.key, text) end
  if holds ~= life.extra.stateHolds then
    local pinned = holds and Retention.pinAll(life, holds)
    if life.extra.stateHolds then Retention.unpinLater(life.extra.stateHolds) end
    Rows.setExtra(life, "stateHolds", pinned)
  end
end

--- The node has unloaded an idle durable actor.
function Actors.sleep(life)
  life.node = ""
  Tasks.move(life, WAITING, WAIT.ASLEEP)
  if arrivals[life.key] or (life.extra.inFlight or 0) > 0 or redis.call("EXISTS", Actors.mailboxOf(life.key)) == 1 then
    Tasks.ready(life)
  end
end

function Actors.restart(life)
  Nodes.revoke(life)
  Tasks.ready(life, true)
end

--- For a life that has just been claimed.
function Actors.arrived(life)
  touch(life.key)
end

function Chores.kinds.bury(key)
  local life, popped = Rows.get(key), redis.call("ZPOPMIN", Actors.mailboxOf(key), STEP)
  Script.spend(#popped * 2)
  for i = 1, #popped, 2 do
    local call = Rows.get(popped[i])
    if call and call.wait == WAIT.TURN then bury(call, life) end
  end
  if #popped > 0 then Chores.add("bury", key) end
end

--- Takes the next calls from the mailbox: as many as may run at once, or a batch that runs in turn.
local function cut(life, concurrency)
  local mailbox, serial = Actors.mailboxOf(life.key), concurrency == 1
  local batch = { rows = {}, bytes = 0, us = 0, serial = serial, actor = { life.key, life.token } }
  local head = redis.call("ZRANGE", mailbox, 0, 0)[1]
  if not head then return batch, 0 end
  local first = Rows.get(head)
  local count = concurrency - (life.extra.inFlight or 0)
  if serial then count = first and Batches.sizeFor(Profiles.get(first.profile)) or STEP end
  local keys, used = count == 1 and { head } or redis.call("ZRANGE", mailbox, 0, count - 1), 0
  Rows.preload(keys)
  for _, key in ipairs(keys) do
    local call = Rows.get(key)
    local live = call and call.wait == WAIT.TURN
    if live and not Batches.add(batch, call) then break end
    used = used + 1
    batch.profile = live and Profiles.get(call.profile) or batch.profile
    -- What comes after a call that may be retried must not run before its retry.
    if live and serial and batch.profile.retries ~= 0 then break end
  end
  redis.call("ZREMRANGEBYRANK", mailbox, 0, used - 1)
  Script.spend(used)
  return batch, used
end

local function deliver(life)
  local concurrency = Profiles.get(life.profile).actor.maxConcurrency
  local offer = life.state == RUNNING and (life.extra.pausedUntil or 0) <= NOW and Nodes.offerOf(life.node)
  if not offer or (life.extra.inFlight or 0) >= concurrency then return end
  local batch, used = cut(life, concurrency)
  if #batch.rows > 0 then
    change(life, "inFlight", #batch.rows)
    Claims.grant(offer, batch)
  elseif used > 0 then
    Chores.add("mail", life.key)
  end
end

--- Writes the mailboxes, and claims calls for the actors that can take them.
function Actors.dispatch()
  for _, key in ipairs(touchOrder) do
    if arrivals[key] then Script.callInSlices("ZADD", Actors.mailboxOf(key), arrivals[key]) end
    local life = Rows.get(key)
    if life and Rows.hasEnded(life) then
      if redis.call("EXISTS", Actors.mailboxOf(key)) == 1 then Chores.add("bury", key) end
    elseif life then
      deliver(life)
    end
  end
end
