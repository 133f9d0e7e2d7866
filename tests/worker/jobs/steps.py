"""The API's and a worker's steps, taken by hand in the test's own process."""

import json

from classmark.messages.jobs import JobOptions
from classmark.server import submission
from classmark.server.ledger import jobs, queues
from classmark.server.store import projects
from classmark_worker.jobs import assigning


def create(services, name, **settings):
    with services.database.begin() as db:
        return projects.put(db, name, settings)[0]


def submit(services, name, documents, **options):
    encoded = [json.dumps(document).encode() for document in documents]
    return submission.submit(services, name, JobOptions(**options), encoded, None)


def work(services):
    """Answer one claim, and return the seconds for which its documents must wait instead."""
    chunks = queues.claim(services.ledger, "assign").chunks
    return assigning._answer_claim(services, chunks)


def results(services, job):
    return [json.loads(bytes(raw)) for raw in jobs.results(services.ledger, job.id, 0, 1000).results]


def assign(services, name, documents, **options):
    job = submit(services, name, documents, **options)
    work(services)
    return results(services, job)
