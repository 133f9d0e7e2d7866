"""Splits any number of documents into jobs, and yields their results in order and in bounded memory."""

import collections
import hashlib
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

import msgspec

from classmark.chunking import Chunk, split_into_chunks
from classmark.client.checkpoint import Checkpoint
from classmark.errors import ClassmarkError
from classmark.messages.jobs import Failure, Job, Result
from classmark.readers import Record

if TYPE_CHECKING:
    from classmark.client.client import Client

RecordResults = list[tuple[Record, Result]]
JOB_DOCUMENTS = 1000
JOB_BYTES = 4 << 20
JOB_URLS = 50  # fetching is slow, and nothing of a job is delivered before all of it
JOBS_IN_FLIGHT = 4
_SMALL_JOB = 16  # a second request would take longer than the job


class JobPipeline:
    """Keeps a few jobs in flight at a time. The first job's model version is used for all the others."""

    def __init__(
        self, client: "Client", project: str, checkpoint: Checkpoint | None, options: dict[str, Any]
    ) -> None:
        self._client, self._project, self._checkpoint, self._options = client, project, checkpoint, options
        self._in_flight: collections.deque[tuple[list[Record], Future[list[Result]]]] = collections.deque()

    def run(self, records: Iterable[Record]) -> Iterator[RecordResults]:
        """Yield each job's records, paired with their results, in the order of the input."""
        failure = None
        try:
            for number, part in enumerate(split_into_chunks(records, JOB_DOCUMENTS, JOB_BYTES, JOB_URLS)):
                self._in_flight.append((part.records, self._submit(number, part)))
                while len(self._in_flight) > JOBS_IN_FLIGHT or (
                    self._in_flight and self._in_flight[0][1].done()
                ):
                    yield self._await_oldest()
        except ClassmarkError as error:  # such as a file cut short: what was submitted is still delivered
            failure = error
        while self._in_flight:
            yield self._await_oldest()
        if failure:
            raise failure

    def _submit(self, number: int, part: Chunk) -> Future[list[Result]]:
        """Submit one job and start to fetch its results, unless the checkpoint has them already."""
        results: Future[list[Result]] = Future()
        checkpoint, name = self._checkpoint, ""
        if checkpoint:
            digest = hashlib.sha256(b"\n".join(part.documents)).hexdigest()[:32]
            name = f"{number}-{self._options.get('model')}-{digest}"
            if saved := checkpoint.load(name):
                self._options["model"] = saved[0].model
                results.set_result(saved)
                return results

        def fetch(job: Job) -> None:
            try:
                fetched = list(self._client.results(job))
                if checkpoint:
                    checkpoint.save(name, fetched)
                results.set_result(fetched)
            except Exception as error:
                results.set_exception(error)

        job = self._client.submit(
            self._project,
            part.documents,
            key=f"{checkpoint.token}-{name}" if checkpoint else None,
            wait=5 if number == 0 and len(part.documents) <= _SMALL_JOB else 0,
            **self._options,
        )
        self._options["model"] = job.model
        if job.results is None:
            # In a thread, since submitting may wait for the room that only fetching results frees.
            threading.Thread(target=fetch, args=[job], daemon=True).start()
        else:
            fetch(job)
        return results

    def _await_oldest(self) -> RecordResults:
        records, results = self._in_flight[0]
        answered = [
            (record, _with_problem(result, record.problem) if record.problem else result)
            for record, result in zip(records, results.result(), strict=True)
        ]
        self._in_flight.popleft()  # only now, so that nothing is delivered past a job that failed
        return answered


def _with_problem(result: Result, problem: ClassmarkError) -> Result:
    return msgspec.structs.replace(result, error=Failure(problem.code, problem.detail, retryable=False))
