#!lua flags=allow-oom
-- Makes a consumer group on a project's result stream, unless it exists or the project has been deleted.
-- Request: project, name, group, start.

if exists('deleted', request.project) then
  return
end
local made = redis.pcall('XGROUP', 'CREATE', key('results', request.name), request.group, request.start, 'MKSTREAM')
if made.err and not made.err:find('BUSYGROUP') then
  return made
end
