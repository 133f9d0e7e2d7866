"""Accepting jobs, and following them."""

import hashlib
import secrets
import time
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Raw

from classmark.errors import Conflict, Gone, NotFound, TooLarge
from classmark.messages.jobs import DEFAULT_TOP, Job, JobOptions, Result, ResultPage
from classmark.messages.projects import Settings
from classmark.server.ledger import retention
from classmark.server.ledger.connection import LONGEST_BLOCK, Argument, Link, key
from classmark.server.ledger.job_spec import SEPARATOR, Order

CHUNK_DOCUMENTS = 256
CHUNK_BYTES = 1 << 20
BULKY_BYTES = 32 << 10  # Lua hashes every byte that it touches, so larger chunks travel beside the scripts


def accept(
    link: Link,
    order: Order,
    settings: Settings,
    options: JobOptions,
    documents: Sequence[bytes | Raw],
    idempotency_key: str | None,
) -> Job:
    """Once this returns, the job is on Redis's disk."""
    job_id, chunks = secrets.token_hex(12), list(_chunks(documents))
    hashed_key = digest = ""
    if idempotency_key:
        hashed_key = _digest([idempotency_key.encode(errors="replace")])
        asked = [options.model, options.include, options.collect, options.publish]
        if options.top != DEFAULT_TOP:  # digests are stored, and the earliest have no `top`
            asked.append(options.top)
        digest = _digest([msgspec.json.encode(asked), *(payload for _, payload in chunks)])
    arguments: list[Argument] = [
        *(job_id, order.project_id, order.project, order.model or "", msgspec.json.encode(order)),
        *(time.time(), hashed_key, digest, int(order.kind == "stories"), link.project_memory),
    ]
    outcome, *details = _offer(link, arguments, chunks)
    if outcome == b"full" and details[0] <= link.project_memory:
        retention.make_room(link, order.project_id, order.project, settings, details[0])
        outcome, *details = _offer(link, arguments, chunks)

    match outcome:
        case b"new":
            if details[0]:
                link.wake("assign")
            return Job(
                job_id, order.project, "queued" if documents else "done", len(documents), 0, order.model
            )
        case b"known":
            return find(link, details[0].decode())
        case b"conflict":
            raise Conflict(
                "idempotency_conflict", "This Idempotency-Key was used for a job with another body."
            )
        case b"deleted":
            raise NotFound("unknown_project", f"{order.project!r} has been deleted.")
    if details[0] > link.project_memory:
        raise TooLarge(
            "job_too_large",
            f"The job needs {details[0]:,} bytes; a project may hold {link.project_memory:,}. Split it.",
        )
    raise retention.why_full(link, order.project_id, order.project)


def find(link: Link, job_id: str) -> Job:
    name, total, done, model, started = link.redis.hmget(
        key("job", job_id), "name", "total", "done", "model", "started"
    )
    if name is None:
        raise unknown(job_id)
    return Job(
        job_id,
        name.decode(),
        "done" if done == total else "running" if started else "queued",
        int(total),
        int(done),
        int(model) if model else None,
    )


def unknown(job_id: str) -> NotFound:
    return NotFound(
        "unknown_job", f"There is no job {job_id!r}. Jobs stay for their project's `keep_results`."
    )


def wait(link: Link, job: Job, seconds: float, *, with_results: bool = False) -> Job:
    deadline, done, page = time.monotonic() + seconds, key("job", job.id, "done"), ResultPage([], 0)
    while job.status != "done" and (left := deadline - time.monotonic()) > 0:
        # Moving the signal onto its own list leaves it there for every other waiter.
        signal = ("BLMOVE", done, done, "LEFT", "RIGHT", max(0.01, min(left, LONGEST_BLOCK)))
        if answer := link.run("results", job.id, 0, job.total if with_results else 0, 1, after=signal):
            job, page = msgspec.structs.replace(job, status="done", done=job.total), _page(answer, 0)
        else:
            job = find(link, job.id)
    if job.status != "done" or not with_results:
        return job
    while page.next is not None:
        more = results(link, job.id, page.next, job.total)
        page = ResultPage(page.results + more.results, more.next)
    return msgspec.structs.replace(job, results=page.results)


def results(link: Link, job_id: str, offset: int, limit: int) -> ResultPage:
    return _page(link.run("results", job_id, offset, limit, 0), offset)


def as_results(encoded: list[bytes]) -> list[Result]:
    """Results go out as the workers encoded them, without being parsed."""
    return list(map(Raw, encoded))  # type: ignore[arg-type]


def cancel(link: Link, job_id: str) -> None:
    link.run("cancel", job_id)


def _offer(link: Link, job: list[Argument], chunks: list[tuple[int, bytes]]) -> Any:
    listed: list[Argument] = []
    bulky: list[Argument] = []
    first = 0
    for count, payload in chunks:
        if len(payload) > BULKY_BYTES:
            bulky += [f"documents:{first}", payload]
        listed += [count, b"" if len(payload) > BULKY_BYTES else payload]
        first += count
    if bulky:
        return link.run_with(("HSET", key("arriving"), *bulky), "accept", *job, *listed)
    return link.run("accept", *job, *listed)


def _page(answer: Any, offset: int) -> ResultPage:
    if answer == b"gone":
        raise Gone("results_gone", "These results were delivered, and have been dropped to make room.")
    total, found = answer
    end = offset + len(found)
    return ResultPage(as_results(found), end if end < total else None)


def _chunks(documents: Sequence[bytes | Raw]) -> Iterator[tuple[int, bytes]]:
    start = size = 0
    for end, document in enumerate(documents, 1):
        size += len(document)
        if end - start == CHUNK_DOCUMENTS or size >= CHUNK_BYTES or end == len(documents):
            yield end - start, SEPARATOR.join(documents[start:end])
            start, size = end, 0


def _digest(parts: list[bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
        digest.update(SEPARATOR)
    return digest.hexdigest()[:32]
