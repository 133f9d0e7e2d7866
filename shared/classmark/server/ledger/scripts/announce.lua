#!lua flags=allow-oom
-- Notes that a process is alive, and forgets those that have fallen silent. Request: process, silence_seconds.

redis.set_repl(redis.REPL_NONE) -- it is stale within seconds, so it stays out of the append-only file
redis.call('ZREMRANGEBYSCORE', key('roles'), 0, now - request.silence_seconds)
redis.call('ZADD', key('roles'), clock[1], request.process)
