-- Deployments. One stays while it is among the last few to have been current, or a profile has its version; a profile
-- stays while a row has it. A profile is never stored for a version that has gone, so no task lacks its code.
--
-- A record has `version`, `blobs` (stored texts), `deployedAt`, `replaced` (the version before it) and `functions`.

local CURRENT = PREFIX .. "current-version"
-- Versions, in the order in which they were last made current.
local HISTORY = PREFIX .. "version-history"
local KEPT_FOR_ROLLBACK = 10

--- JSON that no script reads.
Deployments.manifests = Column.new("deployments")
Deployments.records = Column.packed("version-records")

local profileCounts = Column.packed("version-profiles")

function Deployments.current()
  return redis.call("GET", CURRENT)
end

function Deployments.makeCurrent(version)
  local last = tonumber(redis.call("ZRANGE", HISTORY, -1, -1, "WITHSCORES")[2]) or 0
  redis.call("ZADD", HISTORY, last + 1, version)
  redis.call("SET", CURRENT, version)
  Notices.broadcast("deployments", version)
end

--- Counts what needs the version to stay: each profile, and anything else that outlives its tasks.
function Deployments.count(version, change)
  local count = (profileCounts:get(version) or 0) + change
  profileCounts:set(version, count > 0 and count)
end

--- Whether tasks with these profiles (texts by ID) would have their code.
function Deployments.serve(profiles)
  for id, text in pairs(profiles) do
    local new = not Profiles.get(id) and cjson.decode(text)
    -- A gate has no code, and a method's is kept by its actor.
    if new and new.version ~= "" and not new.method and not Deployments.records:get(new.version) then return false end
  end
  return true
end

function Deployments.collect()
  -- A sealed batch has profiles that are not stored yet, and it has a chore until they are.
  if redis.call("EXISTS", PREFIX .. "chores") == 1 then return end
  local surplus = math.min(1000, redis.call("ZCARD", HISTORY) - KEPT_FOR_ROLLBACK)
  if surplus <= 0 then return end
  local versions = redis.call("ZRANGE", HISTORY, 0, surplus - 1)
  profileCounts:preload(versions)
  for _, version in ipairs(versions) do
    if not profileCounts:get(version) then
      for _, blob in ipairs(Deployments.records:get(version).blobs) do Blobs.discard(blob) end
      Deployments.records:set(version, false)
      Deployments.manifests:set(version, false)
      redis.call("ZREM", HISTORY, version)
      Notices.broadcast("collected-versions", version)
    end
  end
end
