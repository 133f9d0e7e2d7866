#!lua flags=allow-oom
-- Ends the lease on URLs and lines them up by host. They stay in the fetch queue's stream, for `claim_urls.lua`.
-- Request: project, urls (each with its entry, job, index and host).

local project = request.project
for _, url in ipairs(request.urls) do
  -- XACK returns 0 when the lease has passed on, or the project has been deleted.
  if redis.call('XACK', key('fetch', project), GROUP, url.entry) == 1 then
    local member = url.host .. ' ' .. url.entry
    redis.call('ZADD', key('filed', project), 0, member)
    redis.call('ZADD', key('hosts', project), 'NX', now, url.host)
    redis.call('HSET', key('job', url.job), 'url:' .. url.index, member)
    if redis.call('HEXISTS', key('job', url.job), 'cancelled') == 1 then
      redis.call('ZADD', key('cancelled', project), 0, url.job)
    end
  end
end
