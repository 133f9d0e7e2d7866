"""Builds the Flask application, and turns every error into an RFC 9457 problem document."""

import http

import flask
import gunicorn.http.errors
import msgspec
import sqlalchemy.exc
import structlog
from flask import Response, request
from werkzeug.exceptions import HTTPException, MethodNotAllowed, RequestEntityTooLarge
from werkzeug.routing import BaseConverter, IntegerConverter

from classmark import limits
from classmark.errors import ClassmarkError, Conflict, Invalid, Malformed, TooLarge, Unavailable, error_for
from classmark.messages.base import Problem
from classmark.server.services import is_outage
from classmark_api import access, bodies, routes  # noqa: F401 (importing `routes` fills the table)
from classmark_api.backpressure import STALL_SECONDS
from classmark_api.routes.model_files import size_limit
from classmark_api.routing import ROUTES

_MODEL_IMPORT = "POST /v1/projects/<name>/models"
_FORM_BYTES = 4096  # room for the multipart headers and boundaries around an uploaded file

log = structlog.get_logger()


class _TokenConverter(BaseConverter):
    """Matches only text shaped like the service's own ids, since the value becomes part of a Redis key."""

    regex = "[0-9a-z-]{1,64}"


class _NumberConverter(IntegerConverter):
    regex = "[0-9]{1,9}"  # fits the database's integers


def create_app() -> flask.Flask:
    """Return a Flask application with every registered route."""
    app = flask.Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = limits.REQUEST_BYTES + 1
    app.url_map.converters |= {"token": _TokenConverter, "number": _NumberConverter}
    app.url_map.merge_slashes = False
    app.before_request(_check_request)
    app.register_error_handler(Exception, problem_response)
    for entry in ROUTES:
        endpoint = f"{entry.method} {entry.rule}"
        app.add_url_rule(
            entry.rule, endpoint, entry.respond, methods=[entry.method], provide_automatic_options=False
        )
    return app


def _check_request() -> None:
    """Authenticate and check the request's size and URL, before its body is read or a 404 is given."""
    if request.path.startswith(("/v1", "/metrics")):
        access.authenticate()
    if request.endpoint == _MODEL_IMPORT:
        request.max_content_length = limits.MODEL_FILE_BYTES + _FORM_BYTES
    elif (request.content_length or 0) > limits.REQUEST_BYTES:
        raise bodies.too_large()
    if "\0" in request.path or b"%00" in request.query_string:
        raise Invalid("invalid_request", "The URL holds a NUL character.")


def problem_response(error: Exception) -> Response:
    """Return the HTTP response for any exception."""
    known = _client_error(error)
    document = Problem(
        known.status, http.HTTPStatus(known.status).phrase, known.code, known.detail, known.field
    )
    response = Response(msgspec.json.encode(document), known.status, content_type="application/problem+json")
    if known.status in (429, 503):
        response.headers["Retry-After"] = "1"
    elif known.status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    elif isinstance(error, MethodNotAllowed):
        response.allow.update(error.valid_methods or ())
    return response


def _client_error(error: Exception) -> ClassmarkError:
    """Translate an exception into the error that the client is told. Unexpected ones are logged."""
    if isinstance(error, ClassmarkError):
        return error
    if isinstance(error, RequestEntityTooLarge):
        if request.endpoint == _MODEL_IMPORT:
            return TooLarge("request_too_large", size_limit())
        return bodies.too_large()
    if isinstance(error, HTTPException):
        code = error.name.lower().replace(" ", "_")
        return error_for(error.code or 400, code, f"{request.method} {request.path}: {error.description}")
    if isinstance(error, gunicorn.http.errors.ParseException):
        return Malformed("bad_request", "The body's chunks are not valid HTTP.")
    if isinstance(error, BlockingIOError):
        return Malformed("bad_request", f"The body stalled for {STALL_SECONDS} seconds.")
    if is_outage(error):
        log.warning("storage is unavailable", error=str(error))
        return Unavailable(
            "storage_unavailable",
            "Redis or the database is away or full. Retry, with the same Idempotency-Key.",
        )
    if isinstance(error, sqlalchemy.exc.IntegrityError):
        return Conflict("concurrent_change", "The project changed during the request. Retry.")
    log.error("request failed", route=str(request.url_rule), exc_info=error)
    return ClassmarkError("internal_error", "The service met a fault of its own. Its log has the cause.")
