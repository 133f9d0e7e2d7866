"""The ledger: jobs, their waiting documents and their results, in Redis.

Each atomic operation is a Lua script in `scripts/`, where `prelude.lua` lists all the keys. A job is queued
as chunks of documents. A worker claims chunks, which leases them to it, and then settles them, which
publishes their results and ends the lease.
"""
