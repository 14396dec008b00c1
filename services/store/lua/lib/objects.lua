-- From an object ID to its row and its stored text (core/values/stored.ts). Only a text's first letter is ever read.

Objects.ID_LENGTH = 40
Objects.values = Column.new("values")

local values = Objects.values
local BLOB, FORWARD, FAILURE, JSON = string.byte("bfej", 1, 4)
-- The longest stored text of one value.
local LONGEST_TEXT = 90000

local function fieldOf(row, index)
  return index == 0 and row.key or row.key .. ":" .. index
end

local function isInRow(row, index)
  return index == 0 and row.value ~= ""
end

--- One of the row's values as it is stored, or false.
function Objects.stored(row, index)
  return isInRow(row, index) and row.value or values:get(fieldOf(row, index))
end

--- Stores one of a task's values. False deletes it.
function Objects.store(row, index, text)
  local fits = index == 0 and text and #text <= Rows.SHORT and string.byte(text) == JSON
  if fits or isInRow(row, index) then
    row.value = fits and text or ""
    Rows.save(row)
    if fits or not text then return end
  end
  values:set(fieldOf(row, index), text)
end

--- Adds to `fields` what `Objects.values:preload` must read for this value.
function Objects.want(row, index, fields)
  if not isInRow(row, index) then fields[#fields + 1] = fieldOf(row, index) end
end

function Objects.failureField(row)
  return row.key .. "!"
end

--- How many values the row has.
function Objects.count(row)
  return row.head == "" and 1 or Profiles.get(row.profile).returns
end

--- Which return of the task with this head the ID is; negative or huge if it is none.
function Objects.indexOf(head, id)
  return bit.bswap(bit.bxor(tonumber(head, 16), tonumber(string.sub(id, 1, 8), 16))) - 1
end

function Objects.returnId(row, index)
  return bit.tohex(bit.bxor(tonumber(row.head, 16), bit.bswap(index + 1))) .. row.key
end

-- The rows of the first returns that this call has found. One edge of a graph is followed several times.
local found
Script.eachCall(function() found = {} end)

--- The object's row and its index there, or false.
function Objects.find(id)
  local row = found[id]
  if row and Rows.column.cache[row.key] == row then return row, 0 end
  row = Rows.get(string.sub(id, 9))
  if row then
    local index = Objects.indexOf(row.head, id)
    if index == 0 then found[id] = row end
    if index == 0 or (index > 0 and index < Objects.count(row)) then return row, index end
  end
  return Rows.get(id), 0
end

--- Reads the rows of many objects at once, for `Objects.find`.
function Objects.preload(ids)
  local keys, others, count, known = {}, {}, 0, Rows.column.cache
  for i = 1, #ids do
    local key = not found[ids[i]] and string.sub(ids[i], 9)
    if key and known[key] == nil then
      count = count + 1
      keys[count], others[count] = key, ids[i]
    end
  end
  Rows.preload(keys)
  local puts = {}
  for i = 1, count do
    if not Rows.get(keys[i]) then puts[#puts + 1] = others[i] end
  end
  Rows.preload(puts)
end

--- At most how many bytes `Objects.text` returns for one value of this row.
function Objects.weight(row)
  return math.min(row.size, LONGEST_TEXT)
end

function Objects.blobKey(text)
  return string.byte(text) == BLOB and string.sub(text, 2, 33) or nil
end

--- Whether two stored texts are the same value.
function Objects.isSame(a, b)
  if not Objects.blobKey(a) then return a == b end
  -- Past the key comes the checksum.
  return Objects.blobKey(b) ~= nil and string.sub(a, 34) == string.sub(b, 34)
end

function Objects.forwardTarget(text)
  return string.byte(text) == FORWARD and string.sub(text, 2) or nil
end

local function hasOwnFailure(row)
  return row and row.state > DONE and string.byte(values:get(Objects.failureField(row))) == FAILURE
end

--- The row that a failed row inherited its failure from, whatever has become of it since.
function Objects.namedOrigin(row)
  return not hasOwnFailure(row) and Rows.get(string.sub(values:get(Objects.failureField(row)), 2))
end

--- The row where a failed row's failure began; false if that one is gone, or has been revived.
function Objects.origin(row)
  local origin = Objects.namedOrigin(row) or row
  return hasOwnFailure(origin) and origin
end

function Objects.failure(row)
  local origin = Objects.origin(row)
  if not origin then return Tasks.failureText(row, "DEPENDENCY_FAILED", "depended on a task that failed") end
  local text = values:get(Objects.failureField(origin))
  return origin == row and text or string.sub(values:get(Objects.failureField(row)), 1, 1) .. string.sub(text, 2)
end

--- The value or the failure of an object whose row has ended.
function Objects.text(row, index)
  if row.state ~= DONE then return Objects.failure(row) end
  local text = Objects.stored(row, index)
  local target = text and Objects.forwardTarget(text)
  if not target then return text end
  return Objects.stored(Objects.find(target))
end

--- Stores a put that does not exist, or whose value was dropped.
function Objects.put(id, text)
  local row = Rows.create(id, "", "", DONE, #text)
  row.endedAt = NOW
  values:set(id, text)
  if Blobs.adopt(text) then Routing.stored(row, text) end
  return row
end
