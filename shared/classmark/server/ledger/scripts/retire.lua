#!lua flags=allow-oom
-- Drops jobs that are past their time and, while the project is over a target, results already delivered.
-- ARGV: project, its name, seconds to keep results, seconds to keep story records, target in bytes.
-- Returns 1 if it stopped early, so as not to block Redis, and should be called again.

local project, results, target = ARGV[1], key('results', ARGV[2]), tonumber(ARGV[5])
local cutoff, budget = now - ARGV[3], 10000
local groups = redis.call('EXISTS', results) == 1 and redis.call('XINFO', 'GROUPS', results) or {}

local marks = {}
for i, fields in ipairs(groups) do
  local group = {}
  for f = 1, #fields, 2 do
    group[fields[f]] = fields[f + 1]
  end
  marks[i] = { read = group['last-delivered-id'], pending = redis.call('XPENDING', results, group.name)[2] }
end

local function last_entry(job)
  return redis.call('HGET', key('job', job), 'last')
end

local function acknowledged(job)
  local last = last_entry(job)
  for _, mark in ipairs(marks) do
    if not not_after(last, mark.read) or (mark.pending and not_after(mark.pending, last)) then
      return false
    end
  end
  return true
end

local function oldest(set, before)
  return budget > 0 and redis.call('ZRANGE', key(set, project), '-inf', before, 'BYSCORE', 'LIMIT', 0, 1)[1]
end

local function release(job)
  local stream = own_results(job) or results
  local index, count, first, last = 0, part(job, 0)
  while count do
    for _, entry in ipairs(redis.call('XRANGE', stream, first, last)) do
      redis.call('XDEL', stream, entry[1])
    end
    redis.call('HDEL', key('job', job), 'part:' .. index)
    index = index + count
    count, first, last = part(job, index)
  end
  budget = budget - index - 5
  charge(project, 0 - redis.call('HGET', key('job', job), 'bytes'))
  redis.call('HSET', key('job', job), 'released', 1)
  redis.call('ZADD', key('spent', project), redis.call('ZSCORE', key('finished', project), job) or now, job)
  redis.call('UNLINK', key('job', job, 'results'))
  for _, set in ipairs({ 'finished', 'fetched', 'unpublished' }) do
    redis.call('ZREM', key(set, project), job)
  end
end

local function forget_spent(before, only_while_full)
  local job = oldest('spent', before)
  while job and (not only_while_full or held(project) > target) do
    forget(project, job)
    charge(project, -JOB_BYTES)
    redis.call('ZREM', key('spent', project), job)
    budget = budget - 3
    job = oldest('spent', before)
  end
end

local function delivered()
  local unpublished = oldest('unpublished', now + READ_SECONDS)
  if unpublished then
    return unpublished
  end
  local job = oldest('finished', '+inf')
  if #groups > 0 then
    return job and acknowledged(job) and job
  end
  local read = redis.call('HGET', key('project', project), 'read') or '0-0'
  return (job and not_after(last_entry(job), read) and job) or oldest('fetched', '+inf')
end

local job = oldest('finished', cutoff)
while job and acknowledged(job) do
  release(job)
  job = oldest('finished', cutoff)
end
job = oldest('unpublished', now)
while job do
  release(job)
  job = oldest('unpublished', now)
end
forget_spent(cutoff, false)

-- The newest story record always stays: it carries the counter of story ids.
local log, expired = key('stories', project), whole(math.max(0, now - ARGV[4]) * 1000)
while budget > 0 and redis.call('XLEN', log) > 1 do
  local entry = redis.call('XRANGE', log, '-', expired, 'COUNT', 1)[1]
  if not entry then
    break
  end
  redis.call('XDEL', log, entry[1])
  charge(project, 0 - #entry[2][2] - ENTRY_BYTES)
  budget = budget - 20
end

-- A recent job's record goes last, since a client may still retry under its idempotency key.
forget_spent(now - 3600, true)
job = held(project) > target and delivered()
while job do
  release(job)
  job = held(project) > target and delivered()
end
forget_spent('+inf', true)
return budget <= 0 and 1 or 0
