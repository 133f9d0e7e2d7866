"""Answers the commonest request, a job as plain JSON, without WSGI and Flask, which would triple its cost.

It takes the same steps as the route, and leaves every other request to Flask.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple
from wsgiref.types import WSGIEnvironment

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


class Reply(NamedTuple):
    """An HTTP response."""

    status: int
    headers: Sequence[tuple[str, str]]
    body: bytes


def answer(app: flask.Flask, request: Any) -> Reply | None:
    """Answer a request that submits a job as plain JSON. Return None for any other, which Flask handles."""
    if not (path := request.method == "POST" and _JOBS.fullmatch(request.path)):
        return None
    headers = dict(request.headers)
    length = int(headers.get("CONTENT-LENGTH", 0))  # gunicorn has refused any that is no number
    unusual = len(headers) < len(request.headers) or "EXPECT" in headers or "%00" in request.query
    if unusual or not (headers.get("CONTENT-TYPE", "").startswith(JSON) and 0 < length <= LARGE_BODY_BYTES):
        return None
    environ = {
        "QUERY_STRING": request.query,
        "HTTP_AUTHORIZATION": headers.get("AUTHORIZATION", ""),
        "HTTP_IDEMPOTENCY_KEY": headers.get("IDEMPOTENCY-KEY"),
        "wsgi.input": request.body,
    }
    try:
        job, status = _submit(environ, path[1], length)
    except Exception as error:
        with app.test_request_context(request.path, method="POST"):  # the log names the route
            problem = problem_response(error)
        return Reply(problem.status_code, problem.headers.to_wsgi_list(), problem.get_data())
    body = msgspec.json.encode(job)
    return Reply(status, (("Content-Type", JSON), ("Content-Length", str(len(body)))), body)


def _submit(environ: WSGIEnvironment, name: str, length: int) -> tuple[Job, int]:
    access.require(access.identify(environ), jobs.SCOPE, name)
    query = parse_query(JobQuery, environ["QUERY_STRING"])
    job = jobs.accept(
        environ, name, query, bodies.parse_documents(JobRequest, bodies.read_announced(environ, length))
    )
    return jobs.follow(job, query.wait)
