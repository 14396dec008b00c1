-- Ends a client's lease, and what it owns. Safe to repeat.
-- Input: owner.

Owners.release(INPUT.owner)
return Script.finish("ok")
