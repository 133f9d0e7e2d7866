#!lua flags=allow-oom
-- Puts a wake-up on a role's Celery queue. Request: role, max_waiting. Payload: the Celery message.

redis.set_repl(redis.REPL_NONE) -- a lost wake-up costs a second, so it stays out of the append-only file
redis.call('LPUSH', key('celery', request.role), ARGV[2])
-- Celery drops an expired message only on receipt, and a busy or absent role receives none.
redis.call('LTRIM', key('celery', request.role), 0, request.max_waiting - 1)
