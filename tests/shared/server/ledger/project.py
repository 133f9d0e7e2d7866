"""A helper that plays the API and the workers for one project, on a Redis with no real ones."""

import json
import secrets

from classmark.messages.jobs import JobOptions
from classmark.messages.projects import Settings
from classmark.server.ledger import activity, hosts, jobs, queues, retention
from classmark.server.ledger.job_spec import JobSpec, Requeue


class LedgerProject:
    """One project, seen from the API's side and a worker's."""

    def __init__(self, ledger, **spec):
        self.ledger, self.settings = ledger, Settings()
        self.id, self.name = secrets.token_hex(4), f"p{secrets.token_hex(4)}"
        self.spec = JobSpec(self.id, self.name, 1, "checksum", **spec)

    def submit(self, count, key=None, size=0):
        documents = [json.dumps({"n": n, "pad": "x" * size}).encode() for n in range(count)]
        return jobs.accept(self.ledger, self.spec, self.settings, JobOptions(), documents, key)

    def claim(self, queue="assign"):
        return queues.claim(self.ledger, queue).chunks

    def echo(self, chunks):
        """Publish each document as its own result."""
        return queues.settle(
            self.ledger, "assign", chunks, [raw for chunk in chunks for raw in chunk.documents]
        )

    def finish(self, count, **options):
        job = self.submit(count, **options)
        while chunks := self.claim():
            self.echo(chunks)
        return job

    def queue_urls(self, *names):
        """A job with a URL on each of these hosts, waiting for its turn."""
        self.submit(len(names))
        queues.settle(self.ledger, "assign", self.claim(), [Requeue("fetch")] * len(names))
        chunks = self.claim("fetch")
        hosts.queue_by_host(self.ledger, chunks, names)
        return chunks

    def claim_urls(self, most=10, passing_over=()):
        return hosts.claim_urls(self.ledger, self.id, most, passing_over, retention.fetch_limits(self.ledger))

    def numbers(self, job, offset=0, limit=1000):
        page = jobs.results(self.ledger, job.id, offset, limit)
        return [json.loads(bytes(raw))["n"] for raw in page.results], page.next

    def expire_everything(self):
        retention.expire(self.ledger, self.id, self.name, Settings(keep_results=0.001))

    @property
    def published(self):
        return self.ledger.redis.xlen(f"classmark:results:{self.name}")

    @property
    def held(self):
        return activity.backlog(self.ledger, self.id).bytes
