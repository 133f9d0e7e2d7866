#!lua flags=allow-oom
-- Grants or renews one of a limited number of permits.
-- ARGV: name, holder, most holders, ms between two grants, lease in ms.
-- Returns 0 if the holder has a permit, else the ms to wait before asking again.

local name, holder, most, gap, lease = unpack(ARGV)
local holders, rest = key('permits', name), key('rest', name)

if not redis.call('ZSCORE', holders, holder) then
  local resting = redis.call('PTTL', rest)
  if resting > 0 then
    return resting
  end
  redis.call('ZREMRANGEBYSCORE', holders, '-inf', now)
  if redis.call('ZCARD', holders) >= tonumber(most) then
    return 50
  end
  if gap ~= '0' then
    redis.call('SET', rest, 1, 'PX', gap)
  end
end
redis.call('ZADD', holders, now + lease / 1000, holder)
redis.call('PEXPIRE', holders, lease)
return 0
