#!lua flags=allow-oom
-- Drops jobs and story records that are past their time and, while the project is over a target, results that
-- have been delivered. Request: project, name, keep_results and story_window (in seconds), target (in bytes).
-- Returns 1 if it stopped early, so as not to block Redis, and must be called again.

local project, results = request.project, key('results', request.name)
local cutoff, budget = now - request.keep_results, 10000

local groups = {}
for i, fields in ipairs(exists('results', request.name) and redis.call('XINFO', 'GROUPS', results) or {}) do
  local group = as_table(fields)
  groups[i] = { read = group['last-delivered-id'], oldest_pending = redis.call('XPENDING', results, group.name)[2] }
end

local function over_target()
  return budget > 0 and bytes_held(project) > request.target
end

local function last_entry(job)
  return redis.call('HGET', key('job', job), 'last')
end

local function http_cursor(field)
  return redis.call('HGET', key('project', project), field) or '0-0'
end

-- Whether every consumer group has acknowledged the stream up to this entry.
local function acknowledged(entry)
  for _, group in ipairs(groups) do
    if not not_after(entry, group.read) or (group.oldest_pending and not_after(group.oldest_pending, entry)) then
      return false
    end
  end
  return true
end

local function oldest(set, before)
  return budget > 0 and redis.call('ZRANGE', key(set, project), '-inf', before, 'BYSCORE', 'LIMIT', 0, 1)[1]
end

-- Drops all of a finished job's results. The job itself stays, for its idempotency key.
local function drop_results(job)
  local stream = private_stream(job) or results
  local index, count, first, last = 0, find_run(job, 0)
  while count do
    for _, entry in ipairs(redis.call('XRANGE', stream, first, last)) do
      redis.call('XDEL', stream, entry[1])
    end
    redis.call('HDEL', key('job', job), 'part:' .. index)
    index = index + count
    count, first, last = find_run(job, index)
  end
  budget = budget - index - 5
  add_bytes(project, 0 - redis.call('HGET', key('job', job), 'bytes'))
  redis.call('HSET', key('job', job), 'released', 1)
  redis.call('ZADD', key('spent', project), redis.call('ZSCORE', key('finished', project), job) or now, job)
  redis.call('UNLINK', key('job', job, 'results'))
  for _, set in ipairs({ 'finished', 'fetched', 'unpublished' }) do
    redis.call('ZREM', key(set, project), job)
  end
end

local function drop_entry(job, stream, entry)
  local bytes = #entry[2][2] + ENTRY_BYTES
  redis.call('XDEL', stream, entry[1])
  redis.call('HINCRBY', key('job', job), 'bytes', integer(-bytes))
  add_bytes(project, -bytes)
  budget = budget - 2 - bytes / 4096
end

-- Drops delivered results one by one from the start of the stream, whether or not their jobs have ended.
local function trim_stream()
  while over_target() do
    local entry = redis.call('XRANGE', results, '-', '+', 'COUNT', 1)[1]
    local job = entry and entry[2][2]:match('^{"project":"[^"]*","job":"(%x+)"')
    if not job or not acknowledged(entry[1]) or (#groups == 0 and not not_after(entry[1], http_cursor('received'))) then
      return
    elseif exists('job', job) then
      drop_entry(job, results, entry)
    else
      redis.call('XDEL', results, entry[1])
      budget = budget - 2
    end
  end
end

-- Drops the results that the reader of an unfinished job has received. `dropped` counts those already gone.
local function trim_job(job)
  local private = private_stream(job)
  local dropped, received = unpack(redis.call('HMGET', key('job', job), 'dropped', 'received'))
  local index = tonumber(dropped or 0)
  while received and over_target() do
    local count, first, last = find_run(job, index)
    if not count or index + count > tonumber(received) or not (private or acknowledged(last)) then
      return
    end
    for _, entry in ipairs(redis.call('XRANGE', private or results, first, last)) do
      drop_entry(job, private or results, entry)
    end
    index, budget = index + count, budget - 1
    redis.call('HSET', key('job', job), 'dropped', index)
  end
end

local function delete_spent_jobs(before, only_while_over_target)
  local job = oldest('spent', before)
  while job and (not only_while_over_target or over_target()) do
    delete_job(project, job)
    add_bytes(project, -JOB_BYTES)
    redis.call('ZREM', key('spent', project), job)
    budget = budget - 3
    job = oldest('spent', before)
  end
end

-- A finished job whose results have all been delivered, if there is one.
local function delivered_job()
  local unpublished = oldest('unpublished', now + READ_SECONDS)
  if unpublished then
    return unpublished
  end
  local job = oldest('finished', '+inf')
  if #groups > 0 then
    return job and acknowledged(last_entry(job)) and job
  end
  return (job and not_after(last_entry(job), http_cursor('read')) and job) or oldest('fetched', '+inf')
end

local job = oldest('finished', cutoff)
while job and acknowledged(last_entry(job)) do
  drop_results(job)
  job = oldest('finished', cutoff)
end
job = oldest('unpublished', now)
while job do
  drop_results(job)
  job = oldest('unpublished', now)
end
delete_spent_jobs(cutoff, false)

-- The newest story record always stays: it carries the counter of story ids.
local log, expired = key('stories', project), integer(math.max(0, now - request.story_window) * 1000)
while budget > 0 and redis.call('XLEN', log) > 1 do
  local entry = redis.call('XRANGE', log, '-', expired, 'COUNT', 1)[1]
  if not entry then
    break
  end
  redis.call('XDEL', log, entry[1])
  add_bytes(project, 0 - #as_table(entry[2]).record - ENTRY_BYTES)
  budget = budget - 20
end

-- Whole jobs go first, then single results. A recent job's record goes last, since a client may still retry
-- under its idempotency key.
delete_spent_jobs(now - 3600, true)
job = over_target() and delivered_job()
while job do
  drop_results(job)
  job = over_target() and delivered_job()
end
trim_stream()
for _, open in ipairs(over_target() and redis.call('ZRANGE', key('open', project), 0, 999) or {}) do
  trim_job(open)
end
delete_spent_jobs('+inf', true)
return budget <= 0 and 1 or 0
