"""The routes, a module for each resource. A view's docstring is its entry in the OpenAPI document."""

from classmark_api.routes import (
    analyses,
    categories,
    clusters,
    console,
    documents,
    downloads,
    jobs,
    keys,
    methods,
    model_files,
    models,
    operations,
    projects,
    results,
    review,
)

__all__ = [
    "analyses",
    "categories",
    "clusters",
    "console",
    "documents",
    "downloads",
    "jobs",
    "keys",
    "methods",
    "model_files",
    "models",
    "operations",
    "projects",
    "results",
    "review",
]
