#!lua flags=no-writes
-- Tells how far one consumer group is on the result streams of many projects.
-- Request: names (of the projects), group. Returns 'missing', 'behind' or 'done' for each.

local function progress(name)
  for _, group in ipairs(redis.pcall('XINFO', 'GROUPS', key('results', name))) do -- an error has no items
    local fields = as_table(group)
    if fields.name == request.group then
      return fields.pending == 0 and fields.lag == 0 and 'done' or 'behind' -- the lag may be unknown
    end
  end
  return 'missing'
end

local found = {}
for index, name in ipairs(request.names) do
  found[index] = progress(name)
end
return found
