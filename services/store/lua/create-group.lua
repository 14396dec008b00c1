-- Records a placement group, and reserves its bundles if the plan still holds. Safe to repeat.
-- Input: group, plan, most (groups in the namespace), guessed (record nothing unless the plan holds).
-- Replies with the group, "name-taken", "too-many" or "bad-guess".

local group = INPUT.group
local known = Groups.records:get(group.id)
if known then return Script.answer(known) end
if group.name and Groups.names:get(group.name) then return Script.answer("name-taken") end
if redis.call("ZCARD", Groups.LIVE) >= INPUT.most then return Script.answer("too-many") end
if INPUT.guessed and not Bundles.fit(group, INPUT.plan.nodes) then return Script.answer("bad-guess") end

Groups.create(group, INPUT.plan)
return Script.finish(group)
