#!lua flags=allow-oom
-- Reads a range of a job's finished prefix, and notes how far the job has been read without a gap:
-- `read` is the count of results sent, and `received` the count that a reader has shown to have arrived.
-- Request: job, offset, limit, only_if_done. Returns the job's total and the results; 'gone' if they are no
-- longer held; false if the job must be done and is not.

local job, offset, limit = request.job, request.offset, request.limit
local MAX_PAGE_BYTES = 16 * 2 ^ 20
local project, name, total, done, read, received, released = unpack(
  redis.call('HMGET', key('job', job), 'project', 'name', 'total', 'done', 'read', 'received', 'released'))
read, received = tonumber(read or 0), tonumber(received or 0)

if project and done ~= total and exists('filed', project) then -- its URLs go first if fetching pauses
  redis.call('ZADD', key('awaited', project), 'NX', read, job)
  redis.call('EXPIRE', key('awaited', project), 60)
end
if request.only_if_done and not (project and done == total) then
  return false
end
if not project or (released and limit > 0) then
  return 'gone'
end

local private, found, bytes = private_stream(job), {}, 0
local index = offset > 0 and find_run(job, offset) and offset or 0 -- a page often starts where a run does
while #found < limit and bytes < MAX_PAGE_BYTES do
  local count, first, last = find_run(job, index)
  if not count then
    break
  end
  if index + count > offset then
    local entries = redis.call('XRANGE', private or key('results', name), first, last)
    if #entries ~= count then
      return 'gone' -- they were dropped to make room, or a consumer has trimmed the stream
    end
    for i = math.max(1, offset - index + 1), math.min(count, offset + limit - index) do
      found[#found + 1] = entries[i][2][2]
      bytes = bytes + #found[#found]
    end
  end
  index = index + count
end

if offset <= read and offset > received then
  redis.call('HSET', key('job', job), 'received', offset)
end
if offset <= read and offset + #found > read then
  redis.call('HSET', key('job', job), 'read', offset + #found)
  if offset + #found == tonumber(total) and private then
    redis.call('ZADD', key('unpublished', project), now + READ_SECONDS, job)
  elseif offset + #found == tonumber(total) then
    redis.call('ZADD', key('fetched', project), now, job)
  end
end
return { tonumber(total), found }
