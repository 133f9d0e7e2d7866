"""The routes, a module for each resource. A view's docstring is its entry in the OpenAPI document."""

from classmark_api.routes import (
    clusters,
    console,
    documents,
    jobs,
    keys,
    models,
    operations,
    projects,
    results,
)

__all__ = ["clusters", "console", "documents", "jobs", "keys", "models", "operations", "projects", "results"]
