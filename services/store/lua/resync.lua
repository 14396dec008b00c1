-- For a node that missed messages up to number `upTo`, and will ignore them if they still come. Safe to repeat.
-- Hands back the claims that it never got, and replies with the positions in `held` of the attempts that were revoked.
-- Input: node, upTo, tokens (of the claims that it has), held ([key, token] of its attempts).

local known = {}
for _, token in ipairs(INPUT.tokens) do known[token] = true end
for _, token in ipairs(Claims.tokens(INPUT.node)) do
  if token <= INPUT.upTo and not known[token] then Claims.dissolve(INPUT.node, token, Attempts.handBack) end
end

local revoked = {}
for i, attempt in ipairs(INPUT.held) do
  if not Claims.holds(Rows.get(attempt[1]), INPUT.node, attempt[2]) then revoked[#revoked + 1] = i - 1 end
end
return Script.finish(revoked)
