-- Stores a deployment and makes it current. Safe to repeat.
-- Input: version, manifest (JSON that no script reads), bundle (its blob's stored text).

local DEPLOYMENTS = PREFIX .. "deployments"

if redis.call("HEXISTS", DEPLOYMENTS, INPUT.version) == 1 then
  Blobs.reject(INPUT.bundle)
elseif Blobs.isAdoptable(INPUT.bundle) then
  Blobs.adopt(INPUT.bundle)
  redis.call("HSET", DEPLOYMENTS, INPUT.version, INPUT.manifest)
else
  return Script.answer("upload-gone")
end
redis.call("SET", PREFIX .. "current-version", INPUT.version)
Notices.broadcast("deployments", INPUT.version)
return Script.answer("ok")
