"""Splits any number of documents into jobs, and yields their results in order and in bounded memory."""

import collections
import hashlib
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from classmark.chunking import Chunk, split_into_chunks
from classmark.client.checkpoint import Checkpoint
from classmark.errors import ClassmarkError
from classmark.messages.jobs import Failure, Result
from classmark.readers import Record

if TYPE_CHECKING:
    from classmark.client.client import Client

RecordResults = list[tuple[Record, Result]]
JOB_DOCUMENTS = 1000
JOB_BYTES = 4 << 20
JOB_URLS = 50  # fetching is slow, and a job's results are yielded only once all have arrived
JOBS_IN_FLIGHT = 4  # counted in full jobs; a smaller job counts as a fraction of one
# The least that a job counts as; 2,000 URLs can be in flight, so a slow one blocks no others.
_LEAST_SHARE = 0.1
_SMALL_JOB = 16  # a first job of up to this many documents gets its results in the request that submits it


class _InFlight(NamedTuple):
    records: list[Record]
    results: Future[list[Result]]
    share: float  # its size as a fraction of a full job


class JobPipeline:
    """Keeps a few jobs in flight at a time. The first job's model version is used for all the others."""

    def __init__(
        self, client: "Client", project: str, checkpoint: Checkpoint | None, options: dict[str, Any]
    ) -> None:
        self._client, self._project, self._checkpoint, self._options = client, project, checkpoint, options
        self._in_flight: collections.deque[_InFlight] = collections.deque()

    def run(self, records: Iterable[Record]) -> Iterator[RecordResults]:
        """Yield each job's records, paired with their results, in the order of the input."""
        failure, in_flight, submitted = None, self._in_flight, Future[None]()
        submitted.set_result(None)
        try:
            for number, part in enumerate(split_into_chunks(records, JOB_DOCUMENTS, JOB_BYTES, JOB_URLS)):
                if submitted.exception():  # it is raised when that job's turn comes
                    break
                submitted = self._start(number, part)
                while in_flight and (
                    sum(job.share for job in in_flight) > JOBS_IN_FLIGHT or in_flight[0].results.done()
                ):
                    yield self._await_oldest()
        except ClassmarkError as error:  # such as a file cut short: what was submitted is still delivered
            failure = error
        while in_flight:
            yield self._await_oldest()
        if failure:
            raise failure

    def _start(self, number: int, part: Chunk) -> Future[None]:
        """Start submitting a job and fetching its results. Return a future that is done once it is submitted.

        This runs in a thread, so that the next records can be read meanwhile, and because a full project
        accepts the job only after earlier results have been fetched. A small first job runs without a thread.
        """
        submitted, results = Future[None](), Future[list[Result]]()
        # A request for results holds one of the API's threads, so only the oldest jobs make one.
        earlier = [job.results for job in self._in_flight][-JOBS_IN_FLIGHT - 1 : -JOBS_IN_FLIGHT]
        share = max(_LEAST_SHARE, len(part.records) / JOB_DOCUMENTS, min(1, part.size / JOB_BYTES))
        self._in_flight.append(_InFlight(part.records, results, share))

        def work() -> None:
            try:
                fetch = self._submit(number, part)
                submitted.set_result(None)
                wait(earlier)
                results.set_result(fetch())
            except Exception as error:
                results.set_exception(error)
                if not submitted.done():
                    submitted.set_exception(error)

        if _is_small_start(number, part):
            work()
        else:
            threading.Thread(target=work, daemon=True).start()
        # The first job fixes the model version for the others, so submit it before reading on.
        if number == 0:
            wait([submitted])
        return submitted

    def _submit(self, number: int, part: Chunk) -> Callable[[], list[Result]]:
        """Submit a job, unless the checkpoint has its results. Return the function that fetches them."""
        checkpoint, name = self._checkpoint, ""
        if checkpoint:
            digest = hashlib.sha256(b"\n".join(part.documents)).hexdigest()[:32]
            name = f"{number}-{self._options.get('model')}-{digest}"
            if saved := checkpoint.load(name):
                self._options["model"] = saved[0].model
                return lambda: saved
        job = self._client.submit(
            self._project,
            part.documents,
            key=f"{checkpoint.token}-{name}" if checkpoint else None,
            wait=5 if _is_small_start(number, part) else 0,
            **self._options,
        )
        self._options["model"] = job.model

        def fetch() -> list[Result]:
            fetched = list(self._client.results(job))
            if checkpoint:
                checkpoint.save(name, fetched)
            return fetched

        return fetch

    def _await_oldest(self) -> RecordResults:
        records, results, _ = self._in_flight[0]
        answered = [
            (record, _with_problem(result, record.problem) if record.problem else result)
            for record, result in zip(records, results.result(), strict=True)
        ]
        self._in_flight.popleft()  # only now, so that nothing is delivered past a job that failed
        return answered


def _is_small_start(number: int, part: Chunk) -> bool:
    return number == 0 and len(part.documents) <= _SMALL_JOB


def _with_problem(result: Result, problem: ClassmarkError) -> Result:
    return msgspec.structs.replace(result, error=Failure(problem.code, problem.detail, retryable=False))
