-- Starts or extends a client's lease on what it owns. Safe to repeat.
-- Input: owner, leaseMs.

Owners.renew(INPUT.owner, INPUT.leaseMs)
return Script.finish("ok")
