"""The worker role: claims queued documents, scores them and publishes the results."""
