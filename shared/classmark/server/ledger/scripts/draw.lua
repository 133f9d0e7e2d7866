#!lua flags=allow-oom
-- Leases one filed URL from each of the hosts that have waited longest.
-- ARGV: project, most URLs, a project's memory, then hosts to pass over. Returns the chunks.

local project, most, limit = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local hosts, filed, chunks, passed_over = key('hosts', project), key('filed', project), {}, {}
for i = 4, #ARGV do
  passed_over[ARGV[i]] = true
end

-- Fetched pages would overfill the project while the workers are behind.
if held(project) > limit and redis.call('XLEN', key('assign', project)) > 0 then
  return chunks
end

for _, host in ipairs(redis.call('ZRANGE', hosts, 0, most + #ARGV)) do
  if #chunks < most and not passed_over[host] then
    -- '!' is the character after the space, so this range holds all that start with the host and a space.
    local first, second = unpack(redis.call('ZRANGE', filed, '[' .. host .. ' ', '(' .. host .. '!', 'BYLEX', 'LIMIT', 0, 2))
    local claimed = redis.call('XCLAIM', key('fetch', project), GROUP, 'all', 0, first:sub(#host + 2), 'FORCE')[1]
    chunks[#chunks + 1] = claimed and leased(unpack(claimed))
    redis.call('ZREM', filed, first)
    if second then
      redis.call('ZADD', hosts, now, host)
    else
      redis.call('ZREM', hosts, host)
    end
  end
end
return chunks
