#!lua flags=allow-oom
-- Ends a lease: publishes results, passes other documents on, and removes the chunks, all or nothing.
-- That is what makes each result appear exactly once. It may run with Redis full, since it frees memory.
-- ARGV: the plan that `lanes.settle` makes, as JSON, a story record, then chunk by chunk the results and what is passed on.
-- Returns false if the lease had passed on, else the story log's position and the lanes to wake.

local plan, record, next_argument = cjson.decode(ARGV[1]), ARGV[2], 3
local project, results = plan.project, key('results', plan.name)
local lane_stream, totals = key(plan.lane, project), {}

-- Lua does not roll back, so all that can fail is checked before the first write.
if redis.call('EXISTS', lane_stream) == 0 then
  return false
end
for _, chunk in ipairs(plan.chunks) do
  if #redis.call('XPENDING', lane_stream, GROUP, chunk.entry, chunk.entry, 1) == 0 then
    return false
  end
end
local kind = redis.call('TYPE', results).ok
if kind ~= 'stream' and kind ~= 'none' then
  return redis.error_reply('ERR ' .. results .. ' is not a stream; delete it')
end

local function take()
  next_argument = next_argument + 1
  return ARGV[next_argument - 1]
end

-- To the project's counters, each of which is written once, at the end.
local function add(counter, amount)
  totals[counter] = (totals[counter] or 0) + amount
end

local function finish(job, model)
  local seconds = now - redis.call('ZSCORE', key('open', project), job)
  redis.call('ZREM', key('open', project), job)
  if plan.publish then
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

local function publish(job, index, count)
  local first, last, bytes = nil, nil, count * ENTRY_BYTES
  local stream = plan.publish and results or key('job', job, 'results')
  if not plan.publish and not own_results(job) then
    bytes = bytes + STREAM_BYTES
  end
  for _ = 1, count do
    local result = take()
    last = redis.call('XADD', stream, '*', 'result', result)
    first, bytes = first or last, bytes + #result
  end
  local total, done, before, model = unpack(redis.call('HMGET', key('job', job), 'total', 'done', 'bytes', 'model'))
  redis.call('HSET', key('job', job), 'part:' .. index, count .. ' ' .. first .. ' ' .. last, 'last', last,
    'done', whole(done + count), 'bytes', whole((before or 0) + bytes))
  add('waiting', 0 - count)
  add('bytes', bytes)
  if done + count == tonumber(total) then
    finish(job, model)
  end
end

local lanes, asleep = {}, {}
for _, chunk in ipairs(plan.chunks) do
  for _, run in ipairs(chunk.runs) do
    publish(chunk.job, run[1], run[2])
  end
  for _, onward in ipairs(chunk.onward) do
    local lane, index, count, deaths = unpack(onward)
    local documents = take()
    enqueue(lane, project, chunk.job, index, count, deaths, documents, take())
    lanes[lane] = true
  end
end
dequeue(plan.lane, project, plan.chunks)
if redis.call('XLEN', lane_stream) == 0 then -- here it shares the results' write to disk
  redis.call('ZREM', key(plan.lane, 'turns'), project)
end

local activity = key('activity', project, math.floor(now / 3600))
for name, count in pairs(plan.counts) do
  redis.call('HINCRBY', activity, name, count)
  if not name:find(':') then
    add(name, count)
  end
end
redis.call('EXPIRE', activity, plan.keep_activity, 'NX')

local position = ''
if record ~= '' then
  position = redis.call('XADD', key('stories', project), '*', 'record', record)
  add('bytes', #record + ENTRY_BYTES)
end
for counter, amount in pairs(totals) do
  redis.call('HINCRBY', key('project', project), counter, whole(amount))
end
for lane in pairs(lanes) do
  if must_wake(lane) == 1 then
    asleep[#asleep + 1] = lane
  end
end
return { position, asleep }
