"""All HTTP that the service itself sends: for URLs, feeds and webhooks."""
