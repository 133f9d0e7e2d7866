#!lua flags=allow-oom
-- Marks a job as cancelled, so that workers answer its remaining documents with that error. Request: job.

local project, total, done = unpack(redis.call('HMGET', key('job', request.job), 'project', 'total', 'done'))
if project and done ~= total then
  redis.call('HSET', key('job', request.job), 'cancelled', 1)
  if exists('filed', project) then
    redis.call('ZADD', key('cancelled', project), 'NX', 0, request.job)
  end
end
