#!lua flags=allow-oom
-- Reads a range of a job's finished prefix, and notes how far the job has been read without a gap.
-- ARGV: job, offset, limit, 1 to answer only once the job is done.
-- Returns the job's total and the results; 'gone' if they are no longer held.

local job, offset, limit = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local project, name, total, done, read, released =
  unpack(redis.call('HMGET', key('job', job), 'project', 'name', 'total', 'done', 'read', 'released'))
if ARGV[4] == '1' and not (project and done == total) then
  return false
end
if not project or (released and limit > 0) then
  return 'gone'
end

local own, found, index, bytes = own_results(job), {}, 0, 0
while #found < limit and bytes < 16 * 2 ^ 20 do
  local count, first, last = part(job, index)
  if not count then
    break
  end
  if index + count > offset then
    local entries = redis.call('XRANGE', own or key('results', name), first, last)
    if #entries ~= count then
      return 'gone' -- a consumer has trimmed the stream
    end
    for i = math.max(1, offset - index + 1), math.min(count, offset + limit - index) do
      found[#found + 1] = entries[i][2][2]
      bytes = bytes + #found[#found]
    end
  end
  index = index + count
end

read = tonumber(read or 0)
if offset <= read and offset + #found > read then
  redis.call('HSET', key('job', job), 'read', offset + #found)
  if offset + #found == tonumber(total) and own then
    redis.call('ZADD', key('unpublished', project), now + READ_SECONDS, job)
  elseif offset + #found == tonumber(total) then
    redis.call('ZADD', key('fetched', project), now, job)
  end
end
return { tonumber(total), found }
