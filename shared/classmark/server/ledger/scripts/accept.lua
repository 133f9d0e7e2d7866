#!lua
-- Records a job and queues its documents, or finds it already recorded.
-- ARGV: the job's fields below, then a count and the documents of each chunk; none for a bulky one.

local job, project, name, model, order, time, idempotency, digest, serial, limit = unpack(ARGV, 1, 10)

local function decline(...)
  redis.call('UNLINK', key('arriving'))
  return { ... }
end

if redis.call('EXISTS', key('deleted', project)) == 1 then
  return decline('deleted')
end
-- The job's own id covers a replay by the Redis client.
local earlier = idempotency ~= '' and redis.call('GET', key('key', project, idempotency)) or job
local earlier_digest = redis.call('HGET', key('job', earlier), 'digest')
if earlier_digest then
  return decline(earlier_digest == digest and 'known' or 'conflict', earlier)
end

local total, size = 0, JOB_BYTES
for i = 11, #ARGV, 2 do
  total, size = total + ARGV[i], size + chunk_bytes(key('arriving'), total, ARGV[i], ARGV[i + 1], '')
end
if held(project) + size > tonumber(limit) then
  return decline('full', size)
end

if redis.call('EXISTS', key('arriving')) == 1 then
  redis.call('RENAME', key('arriving'), key('job', job))
end
redis.call('HSET', key('job', job), 'project', project, 'name', name, 'model', model, 'order', order,
  'time', time, 'key', idempotency, 'digest', digest, 'total', total, 'done', 0)
if idempotency ~= '' then
  redis.call('SET', key('key', project, idempotency), job)
end
charge(project, JOB_BYTES)
if total == 0 then
  redis.call('ZADD', key('spent', project), now, job)
  return { 'new', 0 }
end
if serial == '1' then
  redis.call('HSET', key('project', project), 'serial', 1)
end
redis.call('ZADD', key('open', project), now, job)
redis.call('HINCRBY', key('project', project), 'waiting', total)
redis.call('HINCRBY', key('project', project), 'model:' .. model, 1)
local first = 0
for i = 11, #ARGV, 2 do
  enqueue('assign', project, job, first, ARGV[i], 0, ARGV[i + 1], '')
  first = first + ARGV[i]
end
return { 'new', must_wake('assign') }
