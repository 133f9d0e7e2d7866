"""Any number of documents through jobs: in order, under one model version and in bounded memory."""

import collections
import hashlib
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

import msgspec

from classmark.chunking import Part, split
from classmark.client.checkpoint import Journal
from classmark.errors import ClassmarkError
from classmark.messages.jobs import Failure, Job, Result
from classmark.readers import Record

if TYPE_CHECKING:
    from classmark.client.client import Client

Answered = list[tuple[Record, Result]]
JOB_DOCUMENTS = 1000
JOB_BYTES = 4 << 20
JOB_URLS = 50  # fetching is slow, and nothing of a job is delivered before all of it
JOBS_IN_FLIGHT = 4
_SMALL_JOB = 16  # a second request would take longer than the job


class Pipeline:
    def __init__(
        self, client: "Client", project: str, journal: Journal | None, options: dict[str, Any]
    ) -> None:
        self._client, self._project, self._journal, self._options = client, project, journal, options
        self._flying: collections.deque[tuple[list[Record], Future[list[Result]]]] = collections.deque()

    def run(self, records: Iterable[Record]) -> Iterator[Answered]:
        failure = None
        try:
            for number, part in enumerate(split(records, JOB_DOCUMENTS, JOB_BYTES, JOB_URLS)):
                self._flying.append((part.records, self._launch(number, part)))
                while len(self._flying) > JOBS_IN_FLIGHT or (self._flying and self._flying[0][1].done()):
                    yield self._land()
        except ClassmarkError as error:  # such as a file cut short: what was submitted is still delivered
            failure = error
        while self._flying:
            yield self._land()
        if failure:
            raise failure

    def _launch(self, number: int, part: Part) -> Future[list[Result]]:
        results: Future[list[Result]] = Future()
        journal, name = self._journal, ""
        if journal:
            digest = hashlib.sha256(b"\n".join(part.documents)).hexdigest()[:32]
            name = f"{number}-{self._options.get('model')}-{digest}"
            if kept := journal.results(name):
                self._options["model"] = kept[0].model
                results.set_result(kept)
                return results

        def fetch(job: Job) -> None:
            try:
                fetched = list(self._client.results(job))
                if journal:
                    journal.keep(name, fetched)
                results.set_result(fetched)
            except Exception as error:
                results.set_exception(error)

        job = self._client.submit(
            self._project,
            part.documents,
            key=f"{journal.token}-{name}" if journal else None,
            wait=5 if number == 0 and len(part.documents) <= _SMALL_JOB else 0,
            **self._options,
        )
        self._options["model"] = job.model
        if job.results is None:
            # Apart from submitting, because a full project has room again only once results are fetched.
            threading.Thread(target=fetch, args=[job], daemon=True).start()
        else:
            fetch(job)
        return results

    def _land(self) -> Answered:
        records, results = self._flying[0]
        answered = [
            (record, _with_problem(result, record.problem) if record.problem else result)
            for record, result in zip(records, results.result(), strict=True)
        ]
        self._flying.popleft()  # only now, so that nothing is delivered past a job that failed
        return answered


def _with_problem(result: Result, problem: ClassmarkError) -> Result:
    return msgspec.structs.replace(result, error=Failure(problem.code, problem.detail, retryable=False))
