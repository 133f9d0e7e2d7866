#!lua flags=allow-oom
-- Grants or renews one of a rate limit's slots.
-- Request: name, holder, max_holders, gap_ms (between two grants), lease_ms.
-- Returns 0 if the holder has a slot, else the ms to wait before asking again.

local holders, pause = key('permits', request.name), key('rest', request.name)

if not redis.call('ZSCORE', holders, request.holder) then
  local paused_ms = redis.call('PTTL', pause)
  if paused_ms > 0 then
    return paused_ms
  end
  redis.call('ZREMRANGEBYSCORE', holders, '-inf', now)
  if redis.call('ZCARD', holders) >= request.max_holders then
    return 50
  end
  if request.gap_ms > 0 then
    redis.call('SET', pause, 1, 'PX', request.gap_ms)
  end
end
redis.call('ZADD', holders, now + request.lease_ms / 1000, request.holder)
redis.call('PEXPIRE', holders, request.lease_ms)
return 0
