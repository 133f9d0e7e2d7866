#!lua
-- Records a job and queues its documents, or finds it already recorded.
-- Request: see `jobs.accept`. Payloads: the job spec, then each chunk's documents; empty for a bulky chunk.
-- Returns an outcome and its detail.

local job, project, spec = request.job, request.project, ARGV[2]

local function decline(...)
  redis.call('UNLINK', key('arriving'))
  return { ... }
end

if exists('deleted', project) then
  return decline('deleted', 0)
end
-- The job's own id covers a replay by the Redis client.
local earlier = request.key ~= '' and redis.call('GET', key('key', project, request.key)) or job
local earlier_digest = redis.call('HGET', key('job', earlier), 'digest')
if earlier_digest then
  return decline(earlier_digest == request.digest and 'known' or 'conflict', earlier)
end

local chunks, total, size = {}, 0, JOB_BYTES
local result_bytes = RESULT_BYTES + request.extra_result_bytes
for i, count in ipairs(request.counts) do
  local chunk = { job = job, first = total, count = count, deaths = 0, documents = ARGV[2 + i], page = '' }
  chunk.size = chunk_size(chunk, key('arriving'), result_bytes)
  chunks[i], total, size = chunk, total + count, size + chunk.size
end
if bytes_held(project) + size > request.memory then
  return decline('full', size)
end

if exists('arriving') then
  redis.call('RENAME', key('arriving'), key('job', job))
end
redis.call('HSET', key('job', job), 'project', project, 'name', request.name, 'model', request.model,
  'order', spec, 'time', request.time, 'key', request.key, 'digest', request.digest, 'total', total, 'done', 0,
  'result_bytes', result_bytes)
if request.key ~= '' then
  redis.call('SET', key('key', project, request.key), job)
end
add_bytes(project, JOB_BYTES)
if total == 0 then
  redis.call('ZADD', key('spent', project), now, job)
  return { 'new', 0 }
end
if request.serial then
  redis.call('HSET', key('project', project), 'serial', 1)
elseif redis.call('EXISTS', key('open', project)) == 0 then -- `stories` may have been turned off
  redis.call('HDEL', key('project', project), 'serial')
end
redis.call('ZADD', key('open', project), now, job)
redis.call('HINCRBY', key('project', project), 'waiting', total)
redis.call('HINCRBY', key('project', project), 'model:' .. request.model, 1)
for _, chunk in ipairs(chunks) do
  enqueue('assign', project, chunk)
end
return { 'new', must_wake('assign') }
