-- Runs stored chores. Replies whether any are left. Safe to repeat.

return Script.finish(Chores.resume())
