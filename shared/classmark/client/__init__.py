"""The Python client: HTTP calls, streaming of many documents, and checkpoints."""
