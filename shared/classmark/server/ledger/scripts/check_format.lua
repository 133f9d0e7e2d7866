#!lua flags=allow-oom
-- Returns the format of the ledger in this Redis, which it records first if there is none. Request: format.

return tonumber(redis.call('SET', key('format'), request.format, 'NX', 'GET') or request.format)
