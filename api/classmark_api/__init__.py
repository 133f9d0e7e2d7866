"""The HTTP API: validate, authenticate, enqueue, answer."""
