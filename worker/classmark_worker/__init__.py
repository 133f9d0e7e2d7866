"""The Celery roles: assigning, training, fetching and scheduling."""
