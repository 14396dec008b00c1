-- Removes a node that has reported all that it started. Claims that it never began go back uncharged. Safe to repeat.
-- Input: node.

if Nodes.isAlive(INPUT.node) then
  for _, token in ipairs(Claims.tokens(INPUT.node)) do Claims.dissolve(INPUT.node, token, Attempts.handBack) end
end
Nodes.remove(INPUT.node)
return Script.finish("ok")
