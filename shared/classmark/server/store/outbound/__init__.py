"""The state of polled feeds and of webhook deliveries."""
