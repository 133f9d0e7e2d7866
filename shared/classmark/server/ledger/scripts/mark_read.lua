#!lua flags=allow-oom
-- Notes how far a project's result stream has been read over HTTP without a gap.
-- `read` is the last entry sent, and `received` the last that a reader has shown to have arrived.
-- Request: project, cursor (which the reader came with), last (the last entry that it was given).

local project = key('project', request.project)
local read, received = unpack(redis.call('HMGET', project, 'read', 'received'))
read, received = read or '0-0', received or '0-0'
if redis.call('EXISTS', project) == 0 or not not_after(request.cursor, read) then
  return
end
if not not_after(request.last, read) then
  redis.call('HSET', project, 'read', request.last)
end
if not not_after(request.cursor, received) then
  redis.call('HSET', project, 'received', request.cursor)
end
