-- Stores items of a generator task, which have consecutive positions. Safe to repeat.
-- An item that an earlier attempt stored is kept if this one is the same; otherwise it and all after it are replaced.
-- Input: fence, from (the first's position), items ({ id, text, holds }), last (no more will come).
-- Replies "ok", "stale" or "upload-gone".

local row = Claims.fenced(INPUT.fence)
if not row then return Script.answer("stale") end

local list, items = Outputs.itemsOf(row.key), INPUT.items
local earlier = #items > 0 and redis.call("LRANGE", list, INPUT.from, INPUT.from + #items - 1) or {}
Objects.values:preload(earlier)
local same = 0
while earlier[same + 1] and Objects.isSame(Objects.values:get(earlier[same + 1]), items[same + 1].text) do
  same = same + 1
end
for i = same + 1, #items do
  if not Blobs.isAdoptable(items[i].text) then return Script.answer("upload-gone") end
end

local position = INPUT.from + same
if (same < #items or INPUT.last) and position < (row.extra.items or 0) then
  Outputs.cutItems(row, position)
  Rows.setExtra(row, "cuts", { position, unpack(row.extra.cuts or {}) })
end

local ids = {}
for i, item in ipairs(items) do
  if i <= same then
    Blobs.reject(item.text)
  else
    local object = Objects.put(item.id, item.text)
    object.keep, object.pins, ids[#ids + 1] = Rows.KEEP.RELEASED, 1, item.id
    if item.holds then Retention.holdAll(object, item.holds) end
  end
end
if #ids > 0 then
  Script.callInSlices("RPUSH", list, ids)
  Rows.setExtra(row, "items", position + #ids)
end
Outputs.announce(row)
return Script.finish("ok")
