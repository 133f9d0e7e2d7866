#!lua flags=allow-oom
-- Has a rate limit grant no slot for at least a given time. Request: name, ms.

if redis.call('PTTL', key('rest', request.name)) < request.ms then
  redis.call('SET', key('rest', request.name), 1, 'PX', request.ms)
end
