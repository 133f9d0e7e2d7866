#!lua flags=allow-oom
-- Leases waiting chunks of the project whose turn it is.
-- Request: queue, lease_ms, max_documents, max_slow_documents, max_bytes, staying (whether the caller will
-- claim again), skip (projects to pass over), found_quick (projects).
-- Returns 1 if more is waiting, and the chunks.

local queue, skipped, found_quick = request.queue, as_set(request.skip), as_set(request.found_quick)
local QUICK_SCALE = 8 -- where scoring is quick, a claim mostly costs its commit, which larger claims share

-- A chunk whose lease ran out is queued again under new entry ids, which fences out its old holder, and
-- as single documents, so that one that kills its worker takes no others with it.
local function requeue_lapsed(project, stream)
  for _, lapsed in ipairs(redis.call('XPENDING', stream, GROUP, 'IDLE', request.lease_ms, '-', '+', 1000)) do
    local chunk = as_chunk(redis.call('XRANGE', stream, lapsed[1], lapsed[1])[1])
    local index = tonumber(chunk.first)
    local documents = chunk.documents ~= '' and chunk.documents
      or redis.call('HGET', key('job', chunk.job), 'documents:' .. index)
    for document in documents:gmatch('[^\30]+') do
      enqueue(queue, project, {
        job = chunk.job, first = index, count = 1, deaths = chunk.deaths + 1, documents = document, page = chunk.page,
      })
      index = index + 1
    end
    dequeue(queue, project, { chunk })
  end
end

-- Stories carry state, so they have one worker at a time.
local function must_wait(project, stream)
  return queue == 'assign' and redis.call('HEXISTS', key('project', project), 'serial') == 1
    and redis.call('XPENDING', stream, GROUP)[1] > 0
end

-- Returns the leased chunks, and whether the claim is full.
local function lease(project, stream)
  local chunks, documents, bytes, scale, last_spec = {}, 0, 0, 1, nil
  local most, pace = request.max_documents, nil
  while documents < (found_quick[project] and scale or 1) * most and bytes < scale * request.max_bytes do
    local read = redis.call('XREADGROUP', 'GROUP', GROUP, 'all', 'COUNT', 1, 'STREAMS', stream, '>')
    if not read then
      return chunks, false
    end
    local chunk = as_chunk(read[1][2][1])
    local started, spec, cancelled = start_chunk(chunk)
    chunks[#chunks + 1] = started
    documents, bytes = documents + chunk.count, bytes + chunk.size
    if spec ~= last_spec then
      pace = cjson.decode(spec)
      last_spec, scale = spec, pace.quick and QUICK_SCALE or 1
    end
    most = pace.slow and not cancelled and request.max_slow_documents or request.max_documents
    if chunk.deaths ~= '0' then
      break -- a document that may have killed a worker comes last, so that it is worked on alone
    end
  end
  return chunks, true
end

if not request.staying then
  redis.call('DEL', key(queue, 'awake'))
elseif redis.call('PTTL', key(queue, 'awake')) < 500 then
  redis.call('SET', key(queue, 'awake'), 1, 'PX', 1500)
end
local turns = redis.call('ZRANGE', key(queue, 'turns'), 0, -1)
for _, project in ipairs(turns) do
  local stream = key(queue, project)
  if redis.call('XLEN', stream) == 0 then
    redis.call('ZREM', key(queue, 'turns'), project)
  else
    requeue_lapsed(project, stream)
    if not skipped[project] and not must_wait(project, stream) then
      local chunks, full = lease(project, stream)
      if #chunks > 0 then
        redis.call('ZADD', key(queue, 'turns'), now, project)
        return { (full or #turns > 1) and 1 or 0, chunks }
      end
    end
  end
end
return { 0, {} }
