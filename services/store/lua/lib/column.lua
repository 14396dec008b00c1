-- A Redis hash seen through a write-back cache, so that a batch costs one HMGET and one HSET however many rows it has.

-- Those that this call has used.
local columns
Script.eachCall(function()
  for _, column in ipairs(columns or {}) do column.cache, column.dirty, column.stored = nil, nil, nil end
  columns = {}
end)

--- A column gets its `cache` and its `dirty` set when a call first uses it.
function Column.__index(column, name)
  if name ~= "cache" and name ~= "dirty" then return Column[name] end
  column.cache, column.dirty, columns[#columns + 1] = {}, {}, column
  return column[name]
end

function Column.new(name, decode, encode)
  local column = { key = PREFIX .. name, decode = decode or false, encode = encode or false }
  -- The hot methods are copied in, since finding them through `__index` would cost a call each time.
  column.get, column.set, column.preload, column.read = Column.get, Column.set, Column.preload, Column.read
  return setmetatable(column, Column)
end

--- A column of tables.
function Column.packed(name)
  return Column.new(name, function(text) return (cmsgpack.unpack(text)) end, cmsgpack.pack)
end

function Column:preload(fields)
  if #fields == 0 then return end
  local cache, wanted, count = self.cache, {}, 0
  for i = 1, #fields do
    local field = fields[i]
    if cache[field] == nil then
      count = count + 1
      cache[field], wanted[count] = false, field
    end
  end
  local decode = self.decode
  for from = 1, count, 2000 do
    local texts = redis.call("HMGET", self.key, unpack(wanted, from, math.min(from + 1999, count)))
    for i = 1, #texts do
      local text, field = texts[i], wanted[from + i - 1]
      if text then cache[field] = decode and decode(text, field) or text end
    end
  end
end

--- The fields' values, in order.
function Column:read(fields)
  self:preload(fields)
  local cache, values = self.cache, {}
  for i = 1, #fields do values[i] = cache[fields[i]] end
  return values
end

--- The field's value, or false.
function Column:get(field)
  local value = self.cache[field]
  if value ~= nil then return value end
  value = redis.call("HGET", self.key, field)
  if value and self.decode then value = self.decode(value, field) end
  self.cache[field] = value
  return value
end

--- False deletes the field.
function Column:set(field, value)
  self.cache[field] = value
  self.dirty[field] = true
end

--- Brings the reply of HGETALL or HSCAN into the cache, and returns the values.
function Column:absorb(pairsList)
  local values, cache = {}, self.cache
  for i = 1, #pairsList, 2 do
    local field, text = pairsList[i], pairsList[i + 1]
    if cache[field] == nil then cache[field] = self.decode and self.decode(text, field) or text end
    values[#values + 1] = cache[field] or nil
  end
  return values
end

--- Every stored value. Only for columns that stay small.
function Column:all()
  self.stored = self.stored or redis.call("HGETALL", self.key)
  return self:absorb(self.stored)
end

function Column.flushAll()
  for _, column in ipairs(columns) do
    if next(column.dirty) then
      local writes, deletes, count, encode, cache = {}, {}, 0, column.encode, column.cache
      for field in pairs(column.dirty) do
        local value = cache[field]
        if value then
          writes[count + 1] = field
          writes[count + 2] = encode and encode(value) or value
          count = count + 2
        else
          deletes[#deletes + 1] = field
        end
      end
      Script.callInSlices("HSET", column.key, writes)
      Script.callInSlices("HDEL", column.key, deletes)
    end
  end
end
