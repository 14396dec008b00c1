-- Makes a stored deployment current. Safe to repeat.
-- Input: version.

if not Deployments.records:get(INPUT.version) then return Script.answer("unknown") end
Deployments.makeCurrent(INPUT.version)
return Script.answer("ok")
