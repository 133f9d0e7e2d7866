"""Running stories: online clustering of news by event, with near-duplicate detection."""
