#!lua flags=allow-oom
-- Ends the lease on URLs and files them by host. They stay in the lane's stream, where `draw.lua` finds them.
-- ARGV: project, then each URL's entry and host.

local project = ARGV[1]
for i = 2, #ARGV, 2 do
  local entry, host = ARGV[i], ARGV[i + 1]
  -- XACK returns 0 when the lease has passed on, or the project has been deleted.
  if redis.call('XACK', key('fetch', project), GROUP, entry) == 1 then
    redis.call('ZADD', key('filed', project), 0, host .. ' ' .. entry)
    redis.call('ZADD', key('hosts', project), 'NX', now, host)
  end
end
