-- Put before every script. All keys start with `classmark:`. P is a project's id, J a job's.
--
--   results:NAME       stream  one entry a document; the public result queue
--   assign:P, fetch:P  stream  a lane: chunks of documents that wait for a worker or a fetcher
--   LANE:turns         zset    projects with chunks in the lane, by when they were last served
--   LANE:bell          list    rung for each new chunk, to end a blocking wait
--   LANE:awake         string  set while someone drains the lane, who then needs no wake-up
--   LANE:taker         string  who last leased from the lane
--   hosts:P            zset    hosts with filed URLs, by when they were last served
--   filed:P            zset    `HOST ENTRY` for each URL in the fetch lane that waits for its host
--   permits:NAME       zset    who may use a host, feed or webhook now, by when their lease ends
--   rest:NAME          string  set while no new permit is granted
--   job:J              hash    the job; `part:INDEX` says where a run of its results is in the stream, and
--                              `documents:INDEX` holds a bulky chunk, whose entry in the lane has none
--   arriving           hash    a job's bulky chunks, within the transaction that accepts it
--   job:J:done         list    exists briefly once the job is done, to end a blocking wait
--   job:J:results      stream  the results of a job that publishes none
--   key:P:HASH         string  an idempotency key's job
--   project:P          hash    bytes held, documents waiting, counters, open jobs by model version
--   open:P             zset    unfinished jobs, by when they were accepted
--   finished:P         zset    finished jobs whose results are held, by when they finished
--   fetched:P          zset    those among them whose results were all read over HTTP
--   unpublished:P      zset    finished jobs that publish no results, by when those are dropped
--   spent:P            zset    finished jobs whose results went early, kept for their idempotency keys
--   activity:P:HOUR    hash    counts of answers
--   stories:P          stream  the changes to a stories project's state, within its window
--   deleted:P          string  turns away a job that was on its way when its project was deleted
--   roles              zset    running processes, by when they were last heard from
--   ticket:HASH        string  a console link's masked key
--   drift-checked      string  set while no drift check is due
--   format             string  the version of all this

local GROUP = 'workers'
local RESULT_BYTES = 300 -- reserved for each waiting document, since a result can be the larger of the two
local ENTRY_BYTES = 40   -- what Redis spends on a stream entry beside its value
local JOB_BYTES = 1000
local STREAM_BYTES = 5000
local UNREAD_SECONDS, READ_SECONDS = 3600, 60 -- for which unpublished results stay

local function key(...)
  return 'classmark:' .. table.concat({ ... }, ':')
end

local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6

-- Redis would get a large number with an exponent.
local function whole(number)
  return string.format('%d', number)
end

local function charge(project, bytes)
  return redis.call('HINCRBY', key('project', project), 'bytes', whole(bytes))
end

local function held(project)
  return tonumber(redis.call('HGET', key('project', project), 'bytes') or 0)
end

local function chunk_bytes(holder, first, count, documents, page)
  local length = documents == '' and redis.call('HSTRLEN', holder, 'documents:' .. first) or #documents
  return length + #page + count * RESULT_BYTES
end

-- The order of an entry's values is what `leased` and `claim.lua` rely on.
local function enqueue(lane, project, job, first, count, deaths, documents, page)
  local stream, size = key(lane, project), chunk_bytes(key('job', job), first, count, documents, page)
  if redis.call('EXISTS', stream) == 0 then
    redis.call('XGROUP', 'CREATE', stream, GROUP, 0, 'MKSTREAM')
  end
  redis.call('XADD', stream, '*', 'job', job, 'first', first, 'count', count, 'deaths', deaths,
    'size', size, 'documents', documents, 'page', page)
  charge(project, size)
  redis.call('ZADD', key(lane, 'turns'), 'NX', now, project)
  if redis.call('LLEN', key(lane, 'bell')) < 2 then
    redis.call('RPUSH', key(lane, 'bell'), 1)
  end
end

-- An entry as `lanes.as_chunks` takes it. Its job counts as started from now on.
local function leased(entry, values)
  local job = key('job', values[2])
  redis.call('HSETNX', job, 'started', 1)
  local order, time, cancelled = unpack(redis.call('HMGET', job, 'order', 'time', 'cancelled'))
  return { entry, values[2], tonumber(values[4]), tonumber(values[8]), tonumber(values[10]),
    values[12], values[14], order, time, cancelled and 1 or 0 }
end

-- Each chunk has its `entry`, `job`, `first` and `size`.
local function dequeue(lane, project, chunks)
  local entries, size = {}, 0
  for i, chunk in ipairs(chunks) do
    redis.call('HDEL', key('job', chunk.job), 'documents:' .. chunk.first)
    entries[i], size = chunk.entry, size + chunk.size
  end
  redis.call('XACK', key(lane, project), GROUP, unpack(entries))
  redis.call('XDEL', key(lane, project), unpack(entries))
  charge(project, 0 - size)
end

-- 1 for the first to find the lane asleep, who then sends the wake-up.
local function must_wake(lane)
  return redis.call('SET', key(lane, 'awake'), 1, 'NX', 'PX', 1000) and 1 or 0
end

local function not_after(entry, other)
  local time, sequence = entry:match('(%d+)-(%d+)')
  local other_time, other_sequence = other:match('(%d+)-(%d+)')
  time, other_time = tonumber(time), tonumber(other_time)
  return time < other_time or (time == other_time and tonumber(sequence) <= tonumber(other_sequence))
end

-- The stream of a job that publishes no results, if it has any yet.
local function own_results(job)
  return redis.call('EXISTS', key('job', job, 'results')) == 1 and key('job', job, 'results')
end

-- The run of results that starts at an index: its length, first entry and last entry.
local function part(job, index)
  local found = redis.call('HGET', key('job', job), 'part:' .. index)
  if found then
    local count, first, last = found:match('(%S+) (%S+) (%S+)')
    return tonumber(count), first, last
  end
end

local function forget(project, job)
  local idempotency = redis.call('HGET', key('job', job), 'key')
  redis.call('UNLINK', key('job', job), key('job', job, 'results'), key('key', project, idempotency or ''))
end
