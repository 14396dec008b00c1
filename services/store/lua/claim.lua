-- Redeems a ticket that a node pulled from BullMQ: claims batches from its queue, as far as the node has room, and
-- gives the node a turn at that queue.
-- Safe to repeat: a ticket is good once. The claims arrive as messages.
-- Replies with how many tasks they hold, the number of the last message, and whether the queue has work left.
-- Input: ticket, report.

local offer = Nodes.report(INPUT.report)
local queue = Queues.redeem(INPUT.ticket)
local claimed = 0
if queue and offer and not offer.draining then
  claimed = Dispatch.fill(queue, offer, true)
  offer.turnAt, offer.turnUntil = queue.name, NOW + 2 * TURN_MS
end
return Script.finish({ claimed = claimed, sequence = offer and offer.sequence or 0, left = queue and queue.ready > 0 })
