"""HTTP requests with address rules, rate limits, robots.txt and retries."""
