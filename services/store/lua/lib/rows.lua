-- The task table. A task's row is keyed by the last 32 digits of its ID, which its returns share; `head` is the first 8.
-- A put is a row too: keyed by its whole ID, with no head and no profile, and DONE from the start.
--
--   state, wait   a STATE bit and a WAIT kind
--   keep          a KEEP level: whether anybody may still ask for its results
--   child         1 while its running parent pins it
--   chapter, place   where a task is in the index
--   node, token   the attempt that holds it, or last held it
--   missing       dependencies that are not done
--   pins          unfinished tasks, running parents and retained values that refer to it
--   inputs, refs  how many of its `needs` give it values, and how many it has pinned
--   size          bytes in Redis: of its spec until it ends, and then of its results
--   watchers      the subscribers to tell when it ends
--   waiters       the first few rows that wait for it; "+" at the end says that a list holds more
--   spec, value   a task's spec and its first result, if they are short; else "", and they are in their own columns.
--                 An entry there costs Redis 90 bytes and a lookup.
--   extra         a table of the fields that few rows have

Rows.KEEP = { RETAINED = 0, RELEASED = 1, EXPIRED = 2, DROPPED = 3 }
Rows.KEY_LENGTH = 32
Rows.SHORT = 100

local FORMAT = "<BBBBI4I2sssI4I4I4I4I3I3I4I6I6I6I6ssBc0Bc0"
--- The `extra` of most rows, so one comparison passes over every rare case.
Rows.NO_EXTRA = {}
local NO_EXTRA = Rows.NO_EXTRA

local function decode(text, key)
  local state, wait, keep, child, chapter, place, head, profile, node, token, attempts, missing, pins, inputs, refs,
    size, submittedAt, readyAt, startedAt, endedAt, watchers, waiters, spec, value, rest = struct.unpack(FORMAT, text)
  return {
    key = key, state = state, wait = wait, keep = keep, child = child, head = head, profile = profile, node = node,
    token = token, attempts = attempts, missing = missing, pins = pins, inputs = inputs, refs = refs, size = size,
    submittedAt = submittedAt, readyAt = readyAt, startedAt = startedAt, endedAt = endedAt,
    watchers = watchers, waiters = waiters, chapter = chapter, place = place, spec = spec, value = value,
    extra = rest > #text and NO_EXTRA or cmsgpack.unpack(string.sub(text, rest)),
  }
end

local function encode(row)
  local text = struct.pack(FORMAT, row.state, row.wait, row.keep, row.child, row.chapter, row.place, row.head,
    row.profile, row.node, row.token, row.attempts, row.missing, row.pins, row.inputs, row.refs, row.size,
    row.submittedAt, row.readyAt, row.startedAt, row.endedAt, row.watchers, row.waiters,
    #row.spec, row.spec, #row.value, row.value)
  local extra = row.extra
  return extra ~= NO_EXTRA and next(extra) and text .. cmsgpack.pack(extra) or text
end

local rows = Column.new("rows", decode, encode)

Rows.column = rows
--- The longer specs. A spec is JSON that no script reads.
Rows.specs = Column.new("specs")
--- The objects that a task refers to until it is DONE: inputs, order-only dependencies, and those that it only holds.
Rows.needs = Column.new("needs")

--- The state, chapter, place, head, profile and node of a stored row, at a tenth of the cost of decoding it.
function Rows.peek(text)
  if text then return struct.unpack("<BxxxI4I2sss", text) end
end

function Rows.get(key)
  return rows.cache[key] or rows:get(key)
end

function Rows.preload(keys)
  rows:preload(keys)
end

--- Call after changing a row.
function Rows.save(row)
  rows.dirty[row.key] = true
end

function Rows.create(key, head, profile, state, size, extra)
  local row = {
    key = key, state = state, wait = WAIT.NOTHING, keep = 0, child = 0, head = head, profile = profile, node = "",
    token = 0, attempts = 0, missing = 0, pins = 0, inputs = 0, refs = 0, size = size,
    submittedAt = NOW, readyAt = 0, startedAt = 0, endedAt = 0, watchers = "", waiters = "",
    chapter = 0, place = 0, spec = "", value = "", extra = extra or NO_EXTRA,
  }
  rows:set(key, row)
  return row
end

function Rows.setExtra(row, name, value)
  if row.extra == NO_EXTRA then row.extra = {} end
  row.extra[name] = value
  rows.dirty[row.key] = true
end

function Rows.setSpec(row, spec)
  if #spec <= Rows.SHORT then row.spec = spec else Rows.specs:set(row.key, spec) end
end

function Rows.specOf(row)
  return row.spec ~= "" and row.spec or Rows.specs:get(row.key)
end

function Rows.id(row)
  return row.head .. row.key
end

function Rows.hasEnded(row)
  return row.state >= DONE
end
