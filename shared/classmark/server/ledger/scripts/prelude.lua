-- Shared code that is put before every script. A script's first argument is its `request`, a JSON object of
-- named parameters. Any further arguments are payloads: documents, results and the like, which stay unparsed.
--
-- All keys start with `classmark:`. P is a project's id, J a job's, and QUEUE is `assign` or `fetch`.
--
--   results:NAME       stream  one entry a document; the public result queue
--   QUEUE:P            stream  chunks of documents that wait for a worker or a fetcher
--   QUEUE:turns        zset    projects with chunks in the queue, by when they were last served
--   QUEUE:bell         list    gets an item for each new chunk, which ends a worker's blocking wait
--   QUEUE:awake        string  set while someone drains the queue, who then needs no wake-up
--   celery:ROLE        list    a role's wake-ups, as Celery messages
--   hosts:P            zset    hosts with waiting URLs, by when they were last served
--   filed:P            zset    `HOST ENTRY` for each URL in the fetch queue that waits for its host
--   awaited:P          zset    jobs with URLs that a client waits for, by the next index to look at
--   cancelled:P        zset    cancelled jobs that may have waiting URLs, by the next index to look at
--   permits:NAME       zset    who holds a slot of a rate limit, by when their lease ends
--   rest:NAME          string  set while a rate limit gives out no new slot
--   job:J              hash    the job. `order` is its spec, `part:INDEX` locates a run of its results in the
--                              stream, `documents:INDEX` holds a bulky chunk, `url:INDEX` a member of `filed:P`
--   arriving           hash    a job's bulky chunks, within the transaction that accepts it
--   job:J:done         list    exists briefly once the job is done, to end a blocking wait
--   job:J:results      stream  the results of a job that publishes none
--   key:P:HASH         string  an idempotency key's job
--   project:P          hash    bytes held, documents waiting, counters, open jobs by model version, HTTP cursors
--   open:P             zset    unfinished jobs, by when they were accepted
--   finished:P         zset    finished jobs whose results are held, by when they finished
--   fetched:P          zset    those among them whose results were all read over HTTP
--   unpublished:P      zset    finished jobs that publish no results, by when those are dropped
--   spent:P            zset    finished jobs whose results went early, kept for their idempotency keys
--   activity:P:HOUR    hash    counts of answers
--   stories:P          stream  the changes to a stories project's state, within its window
--   deleted:P          string  turns away a request that was on its way when its project was deleted
--   roles              zset    running processes, by when they were last heard from
--   ticket:HASH        string  a console link's masked key
--   format             string  the version of all this

local request = cjson.decode(ARGV[1])

local GROUP = 'workers'
local RESULT_BYTES = 300 -- reserved for each waiting document, since a result can be the larger of the two
local ENTRY_BYTES = 40   -- what Redis spends on a stream entry beside its value
local JOB_BYTES = 1000
local STREAM_BYTES = 5000
local UNREAD_SECONDS, READ_SECONDS = 3600, 60 -- for which unpublished results stay

local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6

local function key(...)
  return table.concat({ 'classmark', ... }, ':')
end

local function exists(...)
  return redis.call('EXISTS', key(...)) == 1
end

-- Formats a number without the exponent that Lua would give a large one.
local function integer(number)
  return string.format('%d', number)
end

-- Turns Redis's flat list of names and values into a table.
local function as_table(list)
  local fields = {}
  for i = 1, #list, 2 do
    fields[list[i]] = list[i + 1]
  end
  return fields
end

local function as_set(list)
  local members = {}
  for _, member in ipairs(list) do
    members[member] = true
  end
  return members
end

-- Whether one stream entry id comes before another, or equals it.
local function not_after(entry, other)
  local time, sequence = entry:match('(%d+)-(%d+)')
  local other_time, other_sequence = other:match('(%d+)-(%d+)')
  time, other_time = tonumber(time), tonumber(other_time)
  return time < other_time or (time == other_time and tonumber(sequence) <= tonumber(other_sequence))
end

local function add_bytes(project, bytes)
  return redis.call('HINCRBY', key('project', project), 'bytes', integer(bytes))
end

local function bytes_held(project)
  return tonumber(redis.call('HGET', key('project', project), 'bytes') or 0)
end

-- The bytes that a chunk counts for. `holder` is the hash that has its documents if it is bulky.
local function chunk_size(chunk, holder, result_bytes)
  local length = #chunk.documents
  if length == 0 then
    length = redis.call('HSTRLEN', holder, 'documents:' .. chunk.first)
  end
  return length + #chunk.page + chunk.count * result_bytes
end

-- Adds a chunk to a project's queue. Its `size` is worked out here unless it is given.
local function enqueue(queue, project, chunk)
  local stream, job = key(queue, project), key('job', chunk.job)
  local size = chunk.size or chunk_size(chunk, job, redis.call('HGET', job, 'result_bytes') or RESULT_BYTES)
  if redis.call('EXISTS', stream) == 0 then
    redis.call('XGROUP', 'CREATE', stream, GROUP, 0, 'MKSTREAM')
  end
  redis.call('XADD', stream, '*', 'job', chunk.job, 'first', chunk.first, 'count', chunk.count,
    'deaths', chunk.deaths, 'size', size, 'documents', chunk.documents, 'page', chunk.page)
  add_bytes(project, size)
  redis.call('ZADD', key(queue, 'turns'), 'NX', now, project)
  if redis.call('LLEN', key(queue, 'bell')) < 2 then
    redis.call('RPUSH', key(queue, 'bell'), 1)
  end
end

-- Reads a queue's stream entry as a chunk: its `entry` id, and the fields that `enqueue` wrote.
local function as_chunk(entry)
  local chunk = as_table(entry[2])
  chunk.entry = entry[1]
  return chunk
end

-- Marks a chunk's job as started, and returns the chunk as `queues.decode_chunks` reads it: a header, the
-- documents and the fetched page. The job spec is returned second.
local function start_chunk(chunk)
  local job = key('job', chunk.job)
  redis.call('HSETNX', job, 'started', 1)
  local spec, accepted, cancelled = unpack(redis.call('HMGET', job, 'order', 'time', 'cancelled'))
  local header = cjson.encode({
    entry = chunk.entry, job = chunk.job, first = chunk.first, deaths = chunk.deaths, size = chunk.size,
    spec = spec, accepted = accepted, cancelled = cancelled == '1',
  })
  return { header, chunk.documents, chunk.page }, spec, cancelled == '1'
end

-- Removes chunks from a project's queue, and gives back their bytes.
local function dequeue(queue, project, chunks)
  local entries, size = {}, 0
  for i, chunk in ipairs(chunks) do
    redis.call('HDEL', key('job', chunk.job), 'documents:' .. chunk.first)
    entries[i], size = chunk.entry, size + chunk.size
  end
  redis.call('XACK', key(queue, project), GROUP, unpack(entries))
  redis.call('XDEL', key(queue, project), unpack(entries))
  add_bytes(project, 0 - size)
end

-- Returns 1 to the first caller to find the queue unattended, who must then send a wake-up.
local function must_wake(queue)
  return redis.call('SET', key(queue, 'awake'), 1, 'NX', 'PX', 1000) and 1 or 0
end

-- The stream of a job that publishes no results, if it has any yet.
local function private_stream(job)
  return exists('job', job, 'results') and key('job', job, 'results')
end

-- Finds the run of results that starts at an index. Returns its length, first entry and last entry.
local function find_run(job, index)
  local found = redis.call('HGET', key('job', job), 'part:' .. index)
  if found then
    local count, first, last = found:match('(%S+) (%S+) (%S+)')
    return tonumber(count), first, last
  end
end

-- Whether records have been added to a project's story log since the given entry.
local function story_log_has_grown(project, entry)
  return #redis.call('XRANGE', key('stories', project), '(' .. entry, '+', 'COUNT', 1) > 0
end

local function delete_job(project, job)
  local idempotency_key = redis.call('HGET', key('job', job), 'key')
  redis.call('UNLINK', key('job', job), key('job', job, 'results'), key('key', project, idempotency_key or ''))
end
