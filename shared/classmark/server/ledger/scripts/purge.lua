#!lua flags=allow-oom
-- Removes all that a project has in Redis. Request: project, name, activity_hours.
-- Returns 1 if it stopped early, so as not to block Redis, and must be called again.

local project = request.project
redis.call('SET', key('deleted', project), 1, 'EX', 300)
for _, queue in ipairs({ 'assign', 'fetch' }) do
  redis.call('UNLINK', key(queue, project))
  redis.call('ZREM', key(queue, 'turns'), project)
end
redis.call('UNLINK', key('results', request.name))
for _, kind in ipairs({ 'stories', 'fetched', 'hosts', 'filed', 'awaited', 'cancelled' }) do
  redis.call('UNLINK', key(kind, project))
end

for _, set in ipairs({ 'open', 'finished', 'unpublished', 'spent' }) do
  local popped = redis.call('ZPOPMIN', key(set, project), 2000)
  for i = 1, #popped, 2 do
    delete_job(project, popped[i])
  end
  if #popped > 0 then
    return 1
  end
end
for age = 0, request.activity_hours + 1 do
  redis.call('UNLINK', key('activity', project, math.floor(now / 3600) - age))
end
redis.call('UNLINK', key('project', project))
return 0
