-- Voids tickets that BullMQ no longer has, so that their queues issue new ones. Safe to repeat.
-- Input: tickets.

for _, ticket in ipairs(INPUT.tickets) do Queues.redeem(ticket) end
return Script.finish("ok")
