-- Notes a blob before it is written, so that it is deleted if no row ever names it. Safe to repeat.
-- Input: key, lifeMs.

redis.call("ZADD", PREFIX .. "unowned-blobs", NOW + INPUT.lifeMs, INPUT.key)
return Script.answer("ok")
