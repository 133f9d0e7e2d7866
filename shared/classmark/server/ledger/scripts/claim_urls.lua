#!lua flags=allow-oom
-- Leases one waiting URL from each of the hosts that have waited longest, unless the project's fetching is paused.
-- Request: project, max_urls, skip (hosts to pass over), pause_at and stop_at (see `retention.FetchLimits`).
-- Returns the chunks.

local project, busy = request.project, as_set(request.skip)
local hosts, filed, chunks = key('hosts', project), key('filed', project), {}
local READ_AHEAD = 8 -- URLs that are fetched beyond what a job's reader has read, however full the project is
local steps = 1000   -- indexes that one call may look at, so as not to block Redis

local function first_url_of(host)
  -- '!' is the character after the space, so this range holds all that start with the host and a space.
  return redis.call('ZRANGE', filed, '[' .. host .. ' ', '(' .. host .. '!', 'BYLEX', 'LIMIT', 0, 1)[1]
end

-- Leases the URL that a member of `filed` names, and sends its host to the back of the line.
local function lease(member)
  local host, entry = member:match('^(.*) (%S+)$')
  local claimed = redis.call('XCLAIM', key('fetch', project), GROUP, 'all', 0, entry, 'FORCE')[1]
  if claimed then
    local chunk = as_chunk(claimed)
    redis.call('HDEL', key('job', chunk.job), 'url:' .. chunk.first)
    chunks[#chunks + 1] = (start_chunk(chunk))
  end
  redis.call('ZREM', filed, member)
  if first_url_of(host) then
    redis.call('ZADD', hosts, now, host)
  else
    redis.call('ZREM', hosts, host)
  end
end

-- Leases a job's waiting URLs in input order, from one index up to another. Returns the index where it stopped.
local function lease_in_order(job, index, stop, one_per_host)
  while index < stop and steps > 0 and #chunks < request.max_urls do
    local member = redis.call('HGET', key('job', job), 'url:' .. index)
    if member then
      local host = member:match('^(.*) ')
      if one_per_host then
        if busy[host] then
          break
        end
        busy[host] = true
      end
      lease(member)
    end
    index, steps = index + 1, steps - 1
  end
  return index
end

-- Goes on through a job of the set `awaited` or `cancelled`, whose score says how far earlier calls came.
local function continue_job(set, job)
  local total = tonumber(redis.call('HGET', key('job', job), 'total') or 0)
  local index = tonumber(redis.call('ZSCORE', key(set, project), job))
  index = lease_in_order(job, index, total, set == 'awaited')
  if index < total then
    redis.call('ZADD', key(set, project), index, job)
  else
    redis.call('ZREM', key(set, project), job)
  end
end

-- A job's results are read in input order, so its reader can make no room until the next ones exist.
local function serve_reader(job)
  local read, dropped, total = unpack(redis.call('HMGET', key('job', job), 'read', 'dropped', 'total'))
  read = tonumber(read or 0)
  if total and tonumber(dropped or 0) + READ_AHEAD > read then -- else what it read is held for a consumer group
    lease_in_order(job, read, math.min(read + READ_AHEAD, tonumber(total)), true)
  end
end

-- Whether the project holds pages or results. If it holds none, a pause would never end.
local function can_shrink()
  if redis.call('XLEN', key('assign', project)) > 0 or exists('unpublished', project) then
    return true
  end
  local oldest = redis.call('ZRANGE', key('open', project), 0, 0)[1]
  if not oldest or redis.call('XLEN', key('results', redis.call('HGET', key('job', oldest), 'name'))) > 0 then
    return true
  end
  for _, job in ipairs(redis.call('ZRANGE', key('open', project), 0, -1)) do
    if redis.call('XLEN', key('job', job, 'results')) > 0 then
      return true
    end
  end
  return false
end

-- Cancelled URLs are not fetched, so they need neither room nor their host's turn.
for _, job in ipairs(redis.call('ZRANGE', key('cancelled', project), 0, 99)) do
  continue_job('cancelled', job)
end

local held = bytes_held(project)
if held > request.pause_at and can_shrink() then
  for _, job in ipairs(redis.call('ZRANGE', key('awaited', project), 0, 99)) do
    serve_reader(job)
    if held <= request.stop_at then
      continue_job('awaited', job)
    elseif not redis.call('ZSCORE', key('open', project), job) then
      redis.call('ZREM', key('awaited', project), job)
    end
  end
  return chunks
end

redis.call('UNLINK', key('awaited', project))
for _, host in ipairs(redis.call('ZRANGE', hosts, 0, request.max_urls + #request.skip)) do
  if #chunks < request.max_urls and not busy[host] then
    lease(first_url_of(host))
  end
end
return chunks
