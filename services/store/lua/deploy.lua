-- Stores a deployment and makes it current. Safe to repeat.
-- Input: version, manifest, functions (their count), blobs (stored texts).

-- A worker may still be reading a blob that is replaced.
local LINGER_MS = 60 * 60 * 1000

local old = Deployments.records:get(INPUT.version) or { blobs = {} }
for i, blob in ipairs(INPUT.blobs) do
  if blob ~= old.blobs[i] and not Blobs.isAdoptable(blob) then return Script.answer("upload-gone") end
end

-- A version that is deployed again takes the new copies of its blobs, which mends any that the blob store has lost.
for _, blob in ipairs(old.blobs) do Blobs.discard(blob, NOW + LINGER_MS) end
for _, blob in ipairs(INPUT.blobs) do Blobs.adopt(blob) end

local current = Deployments.current()
Deployments.manifests:set(INPUT.version, INPUT.manifest)
Deployments.records:set(INPUT.version, {
  version = INPUT.version,
  blobs = INPUT.blobs,
  functions = INPUT.functions,
  deployedAt = NOW,
  replaced = current ~= INPUT.version and current or old.replaced,
})
Deployments.makeCurrent(INPUT.version)
return Script.finish("ok")
