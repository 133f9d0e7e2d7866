#!lua flags=allow-oom
-- Replaces records of a project's story log. A stream's entries cannot be changed, so each is deleted and added
-- again at the end, with the `position` at which it must be replayed.
-- Request: project, last (the newest entry that the caller has seen), records (each with its entry and position).
-- Payloads: the new records. Returns 0, having changed nothing, if the log has grown since `last`.

local project, log = request.project, key('stories', request.project)
if story_log_has_grown(project, request.last) then
  return 0
end
for i, record in ipairs(request.records) do
  local old = redis.call('XRANGE', log, record.entry, record.entry)[1]
  if old then -- else it has expired, or another erasure has replaced it
    redis.call('XDEL', log, record.entry)
    redis.call('XADD', log, '*', 'record', ARGV[1 + i], 'position', record.position)
    add_bytes(project, #ARGV[1 + i] - #as_table(old[2]).record)
  end
end
return 1
