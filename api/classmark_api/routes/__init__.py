"""The routes, a module for each resource. A view's docstring is its entry in the OpenAPI document."""

from classmark_api.routes import (
    analyses,
    clusters,
    console,
    documents,
    jobs,
    keys,
    methods,
    models,
    operations,
    projects,
    results,
)

__all__ = [
    "analyses",
    "clusters",
    "console",
    "documents",
    "jobs",
    "keys",
    "methods",
    "models",
    "operations",
    "projects",
    "results",
]
