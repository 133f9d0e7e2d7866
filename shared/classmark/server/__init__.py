"""What the API and the workers share: the database, the job ledger in Redis, and the model registry."""
