-- Pauses or resumes a function, or one of its limit keys. Safe to repeat.
-- Input: name, key, paused.

Throttles.pause(INPUT.name, INPUT.key, INPUT.paused and Throttles.FOR_EVER or 0)
return Script.finish("ok")
