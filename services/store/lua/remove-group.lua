-- Removes a placement group; chores cancel its tasks. Safe to repeat.
-- Input: id.

Chores.add("disband", INPUT.id)
return Script.finish("ok")
