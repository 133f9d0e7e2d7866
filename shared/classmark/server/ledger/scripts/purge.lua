#!lua flags=allow-oom
-- Removes all that a project has in Redis. ARGV: project, its name, hours of activity kept.
-- Returns 1 if it should be called again.

local project = ARGV[1]
redis.call('SET', key('deleted', project), 1, 'EX', 300)
for _, lane in ipairs({ 'assign', 'fetch' }) do
  redis.call('UNLINK', key(lane, project))
  redis.call('ZREM', key(lane, 'turns'), project)
end
redis.call('UNLINK', key('results', ARGV[2]), key('stories', project), key('fetched', project))
redis.call('UNLINK', key('hosts', project), key('filed', project))

for _, set in ipairs({ 'open', 'finished', 'unpublished', 'spent' }) do
  local popped = redis.call('ZPOPMIN', key(set, project), 2000)
  for i = 1, #popped, 2 do
    forget(project, popped[i])
  end
  if #popped > 0 then
    return 1
  end
end
for age = 0, ARGV[3] + 1 do
  redis.call('UNLINK', key('activity', project, math.floor(now / 3600) - age))
end
redis.call('UNLINK', key('project', project))
return 0
