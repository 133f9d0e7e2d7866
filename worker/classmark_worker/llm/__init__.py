"""The LLM labeller. A trainer picks the documents of each round, and a fetcher makes the calls."""
