#!lua flags=allow-oom
-- Ends a lease: publishes results, queues other documents again, and removes the chunks, all or nothing.
-- That is what makes each result appear exactly once. It may run with Redis full, since it frees memory.
-- Request: see `queues.settle`. Payloads: a story record, then chunk by chunk the results and what is requeued.
-- Returns false if it changed nothing, else the story record's entry and the queues to wake.

local project, results = request.project, key('results', request.name)
local queue_stream, totals = key(request.queue, project), {}
local story_record, next_payload = ARGV[2], 3

-- Lua does not roll back, so all that can fail is checked before the first write.
if redis.call('EXISTS', queue_stream) == 0 then
  return false
end
for _, chunk in ipairs(request.chunks) do
  if #redis.call('XPENDING', queue_stream, GROUP, chunk.entry, chunk.entry, 1) == 0 then
    return false
  end
end
if request.story_log_end ~= '' and story_log_has_grown(project, request.story_log_end) then
  return false -- an article was erased while these were answered, and they may name it
end
local kind = redis.call('TYPE', results).ok
if kind ~= 'stream' and kind ~= 'none' then
  return redis.error_reply('ERR ' .. results .. ' is not a stream; delete it')
end

local function take_payload()
  next_payload = next_payload + 1
  return ARGV[next_payload - 1]
end

-- Adds to one of the project's counters, each of which is written once, at the end.
local function add(counter, amount)
  totals[counter] = (totals[counter] or 0) + amount
end

local function finish(job, model)
  local seconds = now - redis.call('ZSCORE', key('open', project), job)
  redis.call('ZREM', key('open', project), job)
  if request.publish then
    redis.call('ZADD', key('finished', project), now, job)
  else
    redis.call('ZADD', key('unpublished', project), now + UNREAD_SECONDS, job)
  end
  add('model:' .. model, -1)
  add('latency_ms', seconds * 1000)
  add('latency:' .. math.max(0, math.ceil(math.log(math.max(seconds, 1e-6) * 1000) / math.log(4))), 1)
  redis.call('RPUSH', key('job', job, 'done'), 1)
  redis.call('PEXPIRE', key('job', job, 'done'), 2000)
end

local function publish(job, run)
  local first, last, bytes = nil, nil, run.count * ENTRY_BYTES
  local stream = request.publish and results or key('job', job, 'results')
  if not request.publish and not private_stream(job) then
    bytes = bytes + STREAM_BYTES
  end
  for _ = 1, run.count do
    local result = take_payload()
    last = redis.call('XADD', stream, '*', 'result', result)
    first, bytes = first or last, bytes + #result
  end
  local total, done, before, model = unpack(redis.call('HMGET', key('job', job), 'total', 'done', 'bytes', 'model'))
  redis.call('HSET', key('job', job), 'part:' .. run.first, run.count .. ' ' .. first .. ' ' .. last, 'last', last,
    'done', integer(done + run.count), 'bytes', integer((before or 0) + bytes))
  add('waiting', 0 - run.count)
  add('bytes', bytes)
  if done + run.count == tonumber(total) then
    finish(job, model)
  end
end

local refilled, to_wake = {}, {}
for _, chunk in ipairs(request.chunks) do
  for _, run in ipairs(chunk.published) do
    publish(chunk.job, run)
  end
  for _, run in ipairs(chunk.requeued) do
    run.job = chunk.job
    run.documents = take_payload()
    run.page = take_payload()
    enqueue(run.queue, project, run)
    refilled[run.queue] = true
  end
end
dequeue(request.queue, project, request.chunks)
if redis.call('XLEN', queue_stream) == 0 then -- here it shares the results' write to disk
  redis.call('ZREM', key(request.queue, 'turns'), project)
end

local activity = key('activity', project, math.floor(now / 3600))
for name, count in pairs(request.counts) do
  redis.call('HINCRBY', activity, name, count)
  if not name:find(':') then
    add(name, count)
  end
end
redis.call('EXPIRE', activity, request.keep_activity, 'NX')

local story_entry = ''
if story_record ~= '' then
  story_entry = redis.call('XADD', key('stories', project), '*', 'record', story_record)
  add('bytes', #story_record + ENTRY_BYTES)
end
for counter, amount in pairs(totals) do
  redis.call('HINCRBY', key('project', project), counter, integer(amount))
end
for queue in pairs(refilled) do
  if must_wake(queue) == 1 then
    to_wake[#to_wake + 1] = queue
  end
end
return { story_entry, to_wake }
