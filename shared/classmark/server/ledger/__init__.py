"""The ledger: jobs, their waiting documents and their results, in Redis.

Each step is one Lua script in `scripts/`, whose `prelude.lua` maps the keys.
"""
