"""Jobs, their waiting documents and their results, in Redis. `scripts/prelude.lua` maps the keys."""
