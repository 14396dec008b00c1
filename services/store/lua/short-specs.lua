-- Reads the specs that are kept in their rows. Changes nothing.
-- Input: keys. Replies, for each, the spec, or "" if its row has none.

local specs = {}
for i, row in ipairs(Rows.column:read(INPUT.keys)) do specs[i] = row and row.spec or "" end
return Script.answer(specs)
