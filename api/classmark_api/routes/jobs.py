"""The routes that submit, follow and cancel jobs."""

from wsgiref.types import WSGIEnvironment

from flask import request
from msgspec import Raw

from classmark.messages.base import WaitQuery
from classmark.messages.jobs import DEFAULT_TOP, Job, JobOptions, JobRequest, ResultPage, ResultRange
from classmark.messages.operations import Scope
from classmark.messages.uploads import JobQuery
from classmark.server import submission
from classmark.server.ledger import jobs
from classmark.server.services import services
from classmark_api import access, bodies
from classmark_api.backpressure import wait_slot
from classmark_api.routing import route

SCOPE: Scope = "submit"


@route("POST", "/v1/projects/<name>/jobs", SCOPE, (202, 200), body=JobRequest, files=True)
def submit_job(name: str, query: JobQuery) -> tuple[Job, int]:
    """Submit documents; each gets exactly one result.

    202 means that the job is on disk. With `wait`, a job that ends in time comes back with its results.
    """
    with bodies.slot_if_large():
        job = accept(request.environ, name, query, _read_body(name, query))
    return follow(job, query.wait)


@route("GET", "/v1/jobs/<token:job_id>", SCOPE)
def get_job(job_id: str, query: WaitQuery) -> Job:
    """Show a job; with `wait`, as soon as it is done."""
    return _wait_for(find_job(job_id), query.wait)


@route("GET", "/v1/jobs/<token:job_id>/results", SCOPE)
def get_job_results(job_id: str, query: ResultRange) -> ResultPage:
    """List the finished prefix of a job's results, in input order.

    `next` is the offset to ask for next, and null only at the job's end.
    """
    return jobs.results(services().ledger, find_job(job_id).id, query.offset, query.limit)


@route("DELETE", "/v1/jobs/<token:job_id>", SCOPE)
def cancel_job(job_id: str) -> Job:
    """Cancel a job. Documents not yet started get the error `cancelled`."""
    job = find_job(job_id)
    jobs.cancel(services().ledger, job.id)
    return job


def accept(environ: WSGIEnvironment, name: str, query: JobQuery, body: JobRequest) -> Job:
    """Submit a job with the options of its body and its query together."""
    options = JobOptions(
        model=body.model or query.model,
        include=body.include or query.include,
        top=query.top if body.top == DEFAULT_TOP else body.top,
        collect=body.collect and query.collect,
        publish=body.publish and query.publish,
    )
    key = environ.get("HTTP_IDEMPOTENCY_KEY")
    return submission.submit(services(), name, options, body.documents, key, awaited=bool(query.wait))


def follow(job: Job, seconds: float) -> tuple[Job, int]:
    """Wait up to `seconds` for a submitted job, and return it with the HTTP status to answer with."""
    if not seconds:
        return job, 202
    job = _wait_for(job, seconds, with_results=True)
    return job, 200 if job.status == "done" else 202


def find_job(job_id: str) -> Job:
    """Return a job of a project that the caller's key reaches."""
    job = jobs.find(services().ledger, job_id)
    if not access.reaches(access.caller(), job.project):
        raise jobs.not_found(job_id)
    return job


def _read_body(name: str, query: JobQuery) -> JobRequest:
    if (uploaded := bodies.read_file_body(query, name, stored=False)) is not None:
        return JobRequest(list(map(Raw, uploaded.documents)))
    return bodies.parse_documents(JobRequest, bodies.read())


def _wait_for(job: Job, wanted: float, *, with_results: bool = False) -> Job:
    with wait_slot(wanted) as seconds:
        return jobs.wait(services().ledger, job, seconds, with_results=with_results)
