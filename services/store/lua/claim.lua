-- Redeems a ticket that a node pulled from BullMQ: claims batches from its queue, as far as the node has room.
-- Safe to repeat: a ticket is good once. The claims arrive as messages; the reply is how many tasks they hold.
-- Input: ticket, report, spare and reserved (resources, beyond the offer, that this queue may use).

local offer = Nodes.report(INPUT.report)
local queue = Queues.redeem(INPUT.ticket)
local claimed = 0
if queue and offer and not offer.draining then claimed = Dispatch.fill(queue, offer, INPUT.spare) end
return Script.finish(claimed)
