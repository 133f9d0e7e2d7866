"""One module a way of finding topics."""
