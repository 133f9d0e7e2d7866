"""The API's side of the ledger: accepting jobs, waiting for them, and reading their results."""

import hashlib
import secrets
import time
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import redis
from msgspec import Raw

from classmark.errors import Conflict, Gone, NotFound, TooLarge
from classmark.messages.jobs import DEFAULT_TOP, Job, JobOptions, JobStatus, Result, ResultPage
from classmark.messages.projects import Settings
from classmark.server.ledger import retention
from classmark.server.ledger.connection import LONGEST_BLOCK, Argument, LedgerConnection, key
from classmark.server.ledger.job_spec import SEPARATOR, JobSpec

CHUNK_DOCUMENTS = 256
# For slow jobs; other projects wait until a worker has finished at least one whole chunk.
SLOW_CHUNK_DOCUMENTS = 32
CHUNK_BYTES = 1 << 20
# Larger chunks are stored in a hash and not passed to a script, since Lua hashes every byte of a string.
BULKY_BYTES = 32 << 10
_SCORE_BYTES = 50
_EXTRA_BYTES = {"explanation": 400, "similar": 300}  # `text` takes the place of its document


def accept(
    ledger: LedgerConnection,
    spec: JobSpec,
    settings: Settings,
    options: JobOptions,
    documents: Sequence[bytes | Raw],
    idempotency_key: str | None,
) -> Job:
    """Record a job and queue its documents. Once this returns, the job is on Redis's disk.

    A job that was already accepted under the same idempotency key is returned in its place.
    """
    most = SLOW_CHUNK_DOCUMENTS if spec.slow else CHUNK_DOCUMENTS
    job_id, chunks = secrets.token_hex(12), list(_split_into_chunks(documents, most))
    hashed_key = digest = ""
    if idempotency_key:
        hashed_key = _digest([idempotency_key.encode(errors="replace")])
        asked = [options.model, options.include, options.collect, options.publish]
        if options.top != DEFAULT_TOP:  # digests are stored, and the earliest have no `top`
            asked.append(options.top)
        digest = _digest([msgspec.json.encode(asked), *(payload for _, payload in chunks)])
    request = {
        "job": job_id,
        "project": spec.project_id,
        "name": spec.project,
        "model": spec.model or "",
        "time": repr(time.time()),
        "key": hashed_key,
        "digest": digest,
        "serial": spec.tracks_stories,
        "memory": ledger.project_memory,
        "extra_result_bytes": _extra_result_bytes(spec),
        "counts": [count for count, _ in chunks],
    }
    outcome, detail = _try_to_accept(ledger, request, spec, chunks)
    if outcome == b"full" and detail <= ledger.project_memory:
        retention.make_room(ledger, spec.project_id, spec.project, settings, detail)
        outcome, detail = _try_to_accept(ledger, request, spec, chunks)

    match outcome:
        case b"new":
            if detail:
                ledger.wake("assign")
            status: JobStatus = "queued" if documents else "done"
            return Job(
                id=job_id, project=spec.project, status=status, total=len(documents), done=0, model=spec.model
            )
        case b"known":
            return find(ledger, detail.decode())
        case b"conflict":
            raise Conflict(
                "idempotency_conflict", "This Idempotency-Key was used for a job with another body."
            )
        case b"deleted":
            raise NotFound("unknown_project", f"{spec.project!r} has been deleted.")
    if detail > ledger.project_memory:
        raise TooLarge(
            "job_too_large",
            f"The job needs {detail:,} bytes; a project may hold {ledger.project_memory:,}. Split it.",
        )
    raise retention.why_full(ledger, spec.project_id, spec.project)


def find(ledger: LedgerConnection, job_id: str) -> Job:
    """Look up a job's state, or raise NotFound."""
    name, total, done, model, started = ledger.redis.hmget(
        key("job", job_id), "name", "total", "done", "model", "started"
    )
    if name is None:
        raise not_found(job_id)
    return Job(
        id=job_id,
        project=name.decode(),
        status="done" if done == total else "running" if started else "queued",
        total=int(total),
        done=int(done),
        model=int(model) if model else None,
    )


def not_found(job_id: str) -> NotFound:
    """The error for a job that does not exist, or that the caller may not see."""
    return NotFound(
        "unknown_job", f"There is no job {job_id!r}. Jobs stay for their project's `keep_results`."
    )


def wait(ledger: LedgerConnection, job: Job, seconds: float, *, with_results: bool = False) -> Job:
    """Wait up to `seconds` for a job to end, and return its state.

    With `with_results`, a job that has ended comes with all its results.
    """
    deadline, page = time.monotonic() + seconds, ResultPage([], 0)
    while job.status != "done":
        left = deadline - time.monotonic()
        if reply := _results_once_done(ledger, job.id, job.total if with_results else 0, left):
            job, page = msgspec.structs.replace(job, status="done", done=job.total), _as_page(reply, 0)
        else:
            job = find(ledger, job.id)
        if time.monotonic() >= deadline:
            break
    if job.status != "done" or not with_results:
        return job
    while page.next is not None:
        more = results(ledger, job.id, page.next, job.total)
        page = ResultPage(page.results + more.results, more.next)
    return msgspec.structs.replace(job, results=page.results)


def results(ledger: LedgerConnection, job_id: str, offset: int, limit: int) -> ResultPage:
    """Read a page of a job's results in input order, as far as they exist without a gap."""
    return _as_page(ledger.run("results", {"job": job_id, "offset": offset, "limit": limit}), offset)


def as_results(encoded: list[bytes]) -> list[Result]:
    """Wrap encoded results so that they go out as the workers wrote them, without being parsed."""
    return list(map(Raw, encoded))  # type: ignore[arg-type]


def cancel(ledger: LedgerConnection, job_id: str) -> None:
    """Have the documents of a job that are not yet started answered with the error `cancelled`."""
    ledger.run("cancel", {"job": job_id})


def _extra_result_bytes(spec: JobSpec) -> int:
    """The memory to reserve for what a job's options add to each result."""
    extras = sum(_EXTRA_BYTES.get(extra, 0) for extra in spec.include)
    return extras + _SCORE_BYTES * max(0, spec.top - DEFAULT_TOP)


def _try_to_accept(
    ledger: LedgerConnection, request: dict[str, Any], spec: JobSpec, chunks: list[tuple[int, bytes]]
) -> Any:
    payloads, first = [msgspec.json.encode(spec)], 0
    bulky: list[Argument] = []
    for count, payload in chunks:
        if len(payload) > BULKY_BYTES:
            bulky += [f"documents:{first}", payload]
        payloads.append(b"" if len(payload) > BULKY_BYTES else payload)
        first += count
    if bulky:
        return ledger.run_with(("HSET", key("arriving"), *bulky), "accept", request, *payloads)
    return ledger.run("accept", request, *payloads)


def _results_once_done(ledger: LedgerConnection, job_id: str, limit: int, seconds: float) -> Any:
    """Wait up to `seconds`, but at most one, for a job to end.

    Return the reply of `results.lua`, with up to `limit` results, or None if the job has not ended.
    """
    request = {"job": job_id, "offset": 0, "limit": limit, "only_if_done": True}
    if seconds > 0:
        # Moving the signal onto its own list leaves it there for every other waiter.
        done, block = key("job", job_id, "done"), max(0.01, min(seconds, LONGEST_BLOCK))
        try:
            return ledger.run("results", request, preceded_by=("BLMOVE", done, done, "LEFT", "RIGHT", block))
        except redis.OutOfMemoryError:  # a full Redis refuses BLMOVE
            time.sleep(min(block, 0.1))
    return ledger.run("results", request)


def _as_page(reply: Any, offset: int) -> ResultPage:
    if reply == b"gone":
        raise Gone("results_gone", "These results were delivered, and have been dropped to make room.")
    total, found = reply
    end = offset + len(found)
    return ResultPage(as_results(found), end if end < total else None)


def _split_into_chunks(documents: Sequence[bytes | Raw], most: int) -> Iterator[tuple[int, bytes]]:
    """Yield each chunk's count of documents, and those documents joined."""
    start = size = 0
    for end, document in enumerate(documents, 1):
        size += len(document)
        if end - start == most or size >= CHUNK_BYTES or end == len(documents):
            yield end - start, SEPARATOR.join(documents[start:end])
            start, size = end, 0


def _digest(parts: list[bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
        digest.update(SEPARATOR)
    return digest.hexdigest()[:32]
