#!lua flags=allow-oom
-- Leases waiting chunks of the project whose turn it is.
-- ARGV: lane, lease in ms, most documents, most bytes, 1 if the caller stays awake, the caller's name,
-- the project whose last batch the caller found quick, then projects to pass over.
-- Returns whether more is waiting, the chunks, and who took the ones before.

local lane, lease, most_documents, most_bytes, stays, taker, found_quick = unpack(ARGV, 1, 7)
local passed_over = {}
for i = 8, #ARGV do
  passed_over[ARGV[i]] = true
end

-- A chunk whose lease ran out is queued again under new entry ids, which fences out its old holder, and
-- as single documents, so that one that kills its worker takes no others with it.
local function recover(project, stream)
  for _, lapsed in ipairs(redis.call('XPENDING', stream, GROUP, 'IDLE', lease, '-', '+', 1000)) do
    local values = redis.call('XRANGE', stream, lapsed[1], lapsed[1])[1][2]
    local index = tonumber(values[4])
    local documents = values[12] ~= '' and values[12]
      or redis.call('HGET', key('job', values[2]), 'documents:' .. index)
    for document in documents:gmatch('[^\30]+') do
      enqueue(lane, project, values[2], index, 1, values[8] + 1, document, values[14])
      index = index + 1
    end
    dequeue(lane, project, { { entry = lapsed[1], job = values[2], first = values[4], size = values[10] } })
  end
end

-- Stories carry state, so they have one worker at a time.
local function must_wait(project, stream)
  return lane == 'assign' and redis.call('HEXISTS', key('project', project), 'serial') == 1
    and redis.call('XPENDING', stream, GROUP)[1] > 0
end

-- Where scoring is quick, most of a batch's cost is its commit, which larger batches share.
-- The largest are for texts, not pages, and shrink with the backlog so that the workers end together.
local function quick_scale(project)
  local waiting = project == found_quick and redis.call('HGET', key('project', project), 'waiting') or 0
  return math.max(4, math.min(16, waiting / most_documents / 3))
end

local function take(project, stream)
  local chunks, documents, bytes, scale, order = {}, 0, 0, 1, nil
  while documents < scale * most_documents and bytes < scale * most_bytes do
    local read = redis.call('XREADGROUP', 'GROUP', GROUP, 'all', 'COUNT', 1, 'STREAMS', stream, '>')
    if not read then
      return chunks, false
    end
    local entry, values = unpack(read[1][2][1])
    chunks[#chunks + 1] = leased(entry, values)
    documents, bytes = documents + values[6], bytes + values[10]
    if order ~= chunks[#chunks][8] then
      order = chunks[#chunks][8]
      scale = cjson.decode(order).quick and quick_scale(project) or 1
    end
    if values[8] ~= '0' then
      break -- a suspect comes last, so that it is worked on alone
    end
  end
  return chunks, true
end

if stays ~= '1' then
  redis.call('DEL', key(lane, 'awake'))
elseif redis.call('PTTL', key(lane, 'awake')) < 500 then
  redis.call('SET', key(lane, 'awake'), 1, 'PX', 1500)
end
local turns = redis.call('ZRANGE', key(lane, 'turns'), 0, -1)
for _, project in ipairs(turns) do
  local stream = key(lane, project)
  if redis.call('XLEN', stream) == 0 then
    redis.call('ZREM', key(lane, 'turns'), project)
  else
    recover(project, stream)
    if not passed_over[project] and not must_wait(project, stream) then
      local chunks, filled = take(project, stream)
      if #chunks > 0 then
        redis.call('ZADD', key(lane, 'turns'), now, project)
        local previous = redis.call('SET', key(lane, 'taker'), taker, 'GET', 'EX', 3600)
        return { (filled or #turns > 1) and 1 or 0, chunks, previous or '' }
      end
    end
  end
end
return { 0, {}, '' }
