-- Redeems a ticket that a node pulled from BullMQ: claims batches from its queue, as far as the node has room.
-- Safe to repeat: a ticket is good once. The claims arrive as messages; the reply is how many tasks they hold.
-- Input: ticket, report, spare (resources that are about to be free, or that the node has saved up for this queue).

local offer = Nodes.report(INPUT.report)
local queue = Queues.redeem(INPUT.ticket)
local claimed = 0
if queue and offer and not offer.draining then claimed = Dispatch.fill(queue, offer, INPUT.spare) end
return Script.finish(claimed)
