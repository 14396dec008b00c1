-- Blobs that no row names, by the time after which they may be deleted: uploads in progress, and garbage.

local UNOWNED = PREFIX .. "unowned-blobs"

--- Whether a row may name this text: it is no blob, or one that is stored and not yet up for deletion.
function Blobs.isAdoptable(text)
  local key = Objects.blobKey(text)
  return not key or (tonumber(redis.call("ZSCORE", UNOWNED, key)) or 0) > NOW
end

--- Returns whether the text is a blob.
function Blobs.adopt(text)
  local key = Objects.blobKey(text)
  if key then redis.call("ZREM", UNOWNED, key) end
  return key ~= nil
end

--- For an upload that turned out not to be needed. A blob that a row names is left alone, so a replay is safe.
function Blobs.reject(text)
  local key = Objects.blobKey(text)
  if key then redis.call("ZADD", UNOWNED, "XX", 0, key) end
end

--- For the blob of a value that is being dropped: at once, or at the time given.
function Blobs.discard(text, at)
  local key = Objects.blobKey(text)
  if not key then return end
  redis.call("ZADD", UNOWNED, at or 0, key)
  Routing.forget(key)
end
