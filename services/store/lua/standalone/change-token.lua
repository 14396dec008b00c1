#!lua flags=allow-oom
-- Adds a token unless its ID is taken, or removes it if the record is empty. Replies with what is then stored.
-- It belongs to no namespace, so it runs without the modules. It works on a full Redis, and is safe to repeat.

local tokens, id, record, version = KEYS[1], ARGV[1], ARGV[2], ARGV[3]

if record == "" then redis.call("HDEL", tokens, id) else redis.call("HSETNX", tokens, id, record) end
redis.call("HSET", tokens, "version", version)
return redis.call("HGET", tokens, id)
