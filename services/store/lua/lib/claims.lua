-- A claim gives a batch to a node. Its token, with the node's ID, fences every write of the attempts in it.

-- Beyond these, the node reads a task's inputs itself.
local INPUT_BYTES = 1024 * 1024
Claims.INPUTS_PER_TASK = 1000

local function claimsOf(node)
  return PREFIX .. "claims:" .. node
end

local function readInputs(rows, message)
  local keys, ids, unread = {}, {}, {}
  for _, row in ipairs(rows) do
    if row.inputs > 0 then keys[#keys + 1] = row.key end
  end
  if #keys == 0 then return end
  Rows.needs:preload(keys)
  local seen = {}
  for _, key in ipairs(keys) do
    local count, needs = Rows.get(key).inputs, Rows.needs:get(key)
    if count > Claims.INPUTS_PER_TASK then
      unread[#unread + 1] = string.sub(needs, 1, count * Objects.ID_LENGTH)
    else
      for _, id in ipairs(Script.split(needs, Objects.ID_LENGTH, 1, count)) do
        if not seen[id] then seen[id], ids[#ids + 1] = true, id end
      end
    end
  end
  Objects.preload(ids)
  Script.spend(#ids / 2)
  local found, fields, bytes = {}, {}, 0
  for _, id in ipairs(ids) do
    local row, index = Objects.find(id)
    if row.state == DONE then
      bytes = bytes + Objects.weight(row)
      if bytes > INPUT_BYTES then
        unread[#unread + 1] = id
      else
        found[#found + 1] = { id, row, index }
        Objects.want(row, index, fields)
      end
    end
  end
  Objects.values:preload(fields)
  local inputs = {}
  for i, input in ipairs(found) do inputs[2 * i - 1], inputs[2 * i] = input[1], Objects.text(input[2], input[3]) end
  message.inputs, message.unread = inputs, table.concat(unread)
end

--- A durable actor's state travels as an input, under the ID of its life.
local function welcome(lives, message)
  local inputs = message.inputs or {}
  for _, life in ipairs(lives) do
    local state = Actors.states:get(life.key)
    if state then inputs[#inputs + 1], inputs[#inputs + 2] = Rows.id(life), state end
    Actors.arrived(life)
  end
  message.inputs = inputs
end

function Claims.grant(offer, batch)
  local rows, keys, tasks, profiles = batch.rows, {}, {}, {}
  local token = Nodes.charge(offer, batch.profile.demand, batch.serial and 1 or #rows, batch.us > 0 and batch.us <= QUICK_US)
  local long = {}
  for i = 1, #rows do
    keys[i] = rows[i].key
    if rows[i].spec == "" then long[#long + 1] = keys[i] end
  end
  Rows.specs:preload(long)
  for i = 1, #rows do
    local row = rows[i]
    local profile = row.profile
    tasks[i] = { Rows.id(row), profile, Rows.specOf(row), row.attempts, row.submittedAt, row.readyAt }
    if not profiles[profile] then profiles[profile] = Profiles.get(profile).text end
    row.node, row.token, row.attempts, row.startedAt = offer.node, token, row.attempts + 1, NOW
    Tasks.move(row, RUNNING)
    if row.extra.heavy then Routing.claimed(row) end
  end
  redis.call("HSET", claimsOf(offer.node), token, table.concat(keys))
  local message = {
    kind = "claim", token = token, at = NOW, serial = batch.serial, alone = batch.alone, expectedUs = batch.us,
    profiles = profiles, tasks = tasks, bundle = offer.bundle, actor = batch.actor,
  }
  readInputs(rows, message)
  if batch.profile.actor then welcome(rows, message) end
  Notices.send(offer.node, message)
end

--- Whether this attempt holds the task.
function Claims.holds(row, node, token)
  return row and row.state == RUNNING and row.token == token and row.node == node
end

--- The row of the running attempt that `fence` names, or false.
function Claims.fenced(fence)
  local row = Rows.get(fence.key)
  return Claims.holds(row, fence.node, fence.token) and Nodes.isAlive(fence.node) and row
end

--- For claims whose every task the node has reported.
function Claims.close(node, tokens)
  Script.callInSlices("HDEL", claimsOf(node), tokens)
end

function Claims.any(node)
  return redis.call("EXISTS", claimsOf(node)) == 1
end

function Claims.tokens(node)
  local tokens = redis.call("HKEYS", claimsOf(node))
  for i, token in ipairs(tokens) do tokens[i] = tonumber(token) end
  table.sort(tokens)
  return tokens
end

--- Ends a claim, and calls `settle` on each task that it still holds.
function Claims.dissolve(node, token, settle)
  local keys = Script.split(redis.call("HGET", claimsOf(node), token) or "", Rows.KEY_LENGTH)
  redis.call("HDEL", claimsOf(node), token)
  Rows.preload(keys)
  Script.spend(#keys * 2)
  for _, key in ipairs(keys) do
    local row = Rows.get(key)
    if Claims.holds(row, node, token) then settle(row) end
  end
end
