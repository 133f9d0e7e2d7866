#!lua flags=allow-oom
-- Marks a job, so that workers answer its remaining documents with `cancelled`. ARGV: job.

if redis.call('EXISTS', key('job', ARGV[1])) == 1 then
  redis.call('HSET', key('job', ARGV[1]), 'cancelled', 1)
end
