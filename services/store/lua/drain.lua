-- Stops giving a node work. It hears of that in the reply to its next heartbeat, and leaves. Safe to repeat.
-- Input: node, and idleMs to do it only if the node has had nothing for that long.

local offer = Nodes.offers:get(INPUT.node)
if not offer then return Script.answer("unknown") end
if INPUT.idleMs and not offer.draining then
  local since = Nodes.idleSince(offer)
  if not since or NOW - since < INPUT.idleMs then return Script.answer("busy") end
end
Nodes.drain(offer)
return Script.finish("ok")
