"""Health, metrics and the API's own description."""

from typing import Any

from flask import Response

from classmark.messages.operations import Health
from classmark.messages.trainings import Nothing
from classmark.server.services import services
from classmark_api import access, health, metrics, openapi
from classmark_api.routing import route


@route("GET", "/healthz", None)
def get_liveness() -> Nothing:
    """Answer as long as the API runs."""
    return Nothing()


@route("GET", "/readyz", None)
def get_readiness() -> Nothing:
    """Answer 200 once Redis, the database and a worker are there, else 503."""
    health.require_ready(services())
    return Nothing()


@route("GET", "/v1/status", "submit")
def get_status() -> Health:
    """Say which roles are alive and what is wrong, for the projects that the key reaches."""
    return health.check_health(services(), access.caller().project)


@route("GET", "/metrics", "submit")
def get_metrics() -> Response:
    """Give Prometheus metrics for the projects that the key reaches."""
    return Response(
        metrics.exposition(services(), access.caller().project), content_type=metrics.CONTENT_TYPE
    )


@route("GET", "/openapi.json", None)
def get_openapi() -> Any:
    """Give this document."""
    return openapi.document()
