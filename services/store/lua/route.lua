-- Sends listed tasks where a gateway has decided, and reads the next (lib/routing.lua). Safe to repeat.
-- Input: routes, as { key, node, patienceMs }. Replies { tasks, more }.

local keys = {}
for i, route in ipairs(INPUT.routes) do keys[i] = route.key end
Rows.preload(keys)
for _, route in ipairs(INPUT.routes) do Routing.send(route.key, route.node, route.patienceMs) end
Script.spend(#keys)
local tasks, more = Routing.next()
return Script.finish({ tasks = tasks, more = more })
