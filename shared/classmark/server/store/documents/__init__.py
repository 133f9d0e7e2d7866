"""Stored documents: their batches, labels and contents, and those collected from jobs."""
