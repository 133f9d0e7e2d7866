#!lua flags=allow-oom
-- Notes how far the result stream has been read over HTTP without a gap.
-- ARGV: project, the cursor that a reader came with, the last entry that it was given.

local read = redis.call('HGET', key('project', ARGV[1]), 'read') or '0-0'
if not_after(ARGV[2], read) and not_after(read, ARGV[3]) then
  redis.call('HSET', key('project', ARGV[1]), 'read', ARGV[3])
end
