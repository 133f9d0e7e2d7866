"""Serves the commonest request, a job as plain JSON, without Flask, whose work would double its cost.

It takes the same steps as the route, and passes every other request on to Flask.
"""

import http
import re
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import flask
import msgspec

from classmark.messages.base import PROJECT_NAME
from classmark.messages.jobs import Job, JobRequest
from classmark.messages.uploads import JobQuery
from classmark_api import access, bodies
from classmark_api.app import problem_response
from classmark_api.backpressure import LARGE_BODY_BYTES
from classmark_api.routes import jobs
from classmark_api.routing import JSON, parse_query

_JOBS = re.compile(f"/v1/projects/({PROJECT_NAME})/jobs")
_STATUS_LINES = {status.value: f"{status.value} {status.phrase}" for status in http.HTTPStatus}


def wrap_app(app: flask.Flask) -> WSGIApplication:
    """Wrap the Flask app in a WSGI application that answers plain JSON jobs itself."""

    def serve(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environ["REQUEST_METHOD"] == "POST" and _JOBS.fullmatch(environ["PATH_INFO"])
        length = int(environ.get("CONTENT_LENGTH", 0))  # the server has refused any that is no number
        plain = environ.get("CONTENT_TYPE", "").startswith(JSON) and "%00" not in environ["QUERY_STRING"]
        if not (path and plain and 0 < length <= LARGE_BODY_BYTES):
            return app(environ, start_response)
        try:
            job, status = _submit(environ, path[1], length)
        except Exception as error:
            with app.request_context(environ):
                return problem_response(error)(environ, start_response)
        body = msgspec.json.encode(job)
        start_response(_STATUS_LINES[status], [("Content-Type", JSON), ("Content-Length", str(len(body)))])
        return [body]

    return serve


def _submit(environ: WSGIEnvironment, name: str, length: int) -> tuple[Job, int]:
    access.require(access.identify(environ), jobs.SCOPE, name)
    query = parse_query(JobQuery, environ["QUERY_STRING"])
    job = jobs.accept(
        environ, name, query, bodies.parse_documents(JobRequest, bodies.read_announced(environ, length))
    )
    return jobs.follow(job, query.wait)
