"""The workers' side of the ledger: leasing chunks of documents, and publishing their results."""

import functools
import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import redis

from classmark.server.ledger.activity import KEPT_HOURS
from classmark.server.ledger.connection import LedgerConnection, key
from classmark.server.ledger.job_spec import SEPARATOR, Chunk, FetchedPage, JobSpec, Queue, Requeue
from classmark.server.ledger.jobs import CHUNK_BYTES, CHUNK_DOCUMENTS, SLOW_CHUNK_DOCUMENTS

LEASE_SECONDS = 3
MAX_DEATHS = 4  # a document fails once its lease has expired more often than this


class Claim(NamedTuple):
    """The chunks that one call has leased, all of one project."""

    chunks: list[Chunk]
    more: bool  # whether another worker would find work too


class _Header(msgspec.Struct, gc=False):
    """A leased chunk without its payloads, as `start_chunk` in `prelude.lua` describes it."""

    entry: str
    job: str
    first: int
    deaths: int
    size: int
    spec: str
    accepted: float
    cancelled: bool


_decode_header = msgspec.json.Decoder(_Header, strict=False).decode  # Redis holds numbers as strings


def has_work(ledger: LedgerConnection, queue: Queue) -> bool:
    """Whether any project has chunks in this queue, leased or not."""
    return bool(ledger.redis.exists(key(queue, "turns")))


def claim(
    ledger: LedgerConnection,
    queue: Queue,
    *,
    max_documents: int = CHUNK_DOCUMENTS,
    skip: Collection[str] = (),
    found_quick: Collection[str] = (),
    staying: bool = True,
    wait: float = 0,
) -> Claim:
    """Lease chunks with about `max_documents` documents, from the project that has waited longest.

    Chunks whose lease has expired are first queued again. With `wait`, it first waits up to that many seconds
    for a new chunk. `skip` has the ids of projects to pass over. If a job's spec says `quick`, the claim may
    hold more bytes, and also more documents if its project's id is in `found_quick`. If the spec says `slow`,
    a worker gets fewer documents. Pass `staying=False` for the last claim before going idle, so that later
    work sends a wake-up.
    """
    request = {
        "queue": queue,
        "lease_ms": LEASE_SECONDS * 1000,
        "max_documents": max_documents,
        "max_slow_documents": SLOW_CHUNK_DOCUMENTS if queue == "assign" else max_documents,
        "max_bytes": CHUNK_BYTES,
        "staying": staying,
        "skip": list(skip),
        "found_quick": list(found_quick),
    }
    more, rows = ledger.run("claim", request, preceded_by=("BLPOP", key(queue, "bell"), wait) if wait else ())
    return Claim(decode_chunks(ledger, rows), bool(more))


def renew(ledger: LedgerConnection, queue: Queue, chunks: Sequence[Chunk]) -> None:
    """Start the lease on these chunks afresh."""
    for project_id, own in itertools.groupby(chunks, lambda chunk: chunk.spec.project_id):
        try:
            ledger.redis.xclaim(
                key(queue, project_id), "workers", "all", 0, [chunk.entry for chunk in own], justid=True
            )
        except redis.ResponseError as error:
            if not str(error).startswith("NOGROUP"):  # the project has been deleted
                raise


def settle(
    ledger: LedgerConnection,
    queue: Queue,
    chunks: Sequence[Chunk],
    outcomes: Sequence[bytes | Requeue],
    *,
    counts: Mapping[str, int] | None = None,
    story_record: bytes = b"",
    story_log_end: str = "",
) -> str | None:
    """End the lease on one project's chunks: publish each document's encoded result, or queue it again.

    `outcomes` has one item for each document, and `counts` are added to the hour's activity counters.
    `story_record` is added to the story log, which must still end at the entry `story_log_end`. Return that
    record's entry id, or "" without one. Return None, having changed nothing, if the lease has been lost or
    the log has grown.
    """
    plans, payloads, start = [], [], 0
    for chunk in chunks:
        plan, payload = _plan(chunk, outcomes[start : start + len(chunk.documents)])
        plans.append(plan)
        payloads += payload
        start += len(chunk.documents)
    spec = chunks[0].spec
    request = {
        "queue": queue,
        "project": spec.project_id,
        "name": spec.project,
        "publish": spec.publish,
        "chunks": plans,
        "counts": counts if counts and spec.publish else {},  # trials must not look like drift
        "keep_activity": KEPT_HOURS * 3600,
        "story_log_end": story_log_end,
    }
    settled = ledger.run("settle", request, story_record, *payloads)
    if not settled:
        return None
    story_entry, to_wake = settled
    for unattended in to_wake:
        ledger.wake(unattended.decode())
    return str(story_entry.decode())


def hand_back(ledger: LedgerConnection, queue: Queue, chunks: Sequence[Chunk]) -> None:
    """Queue leased chunks again unchanged, without adding to their `deaths`."""
    settle(ledger, queue, chunks, [Requeue(queue, chunk.page) for chunk in chunks for _ in chunk.documents])


def decode_chunks(ledger: LedgerConnection, rows: list[list[bytes]]) -> list[Chunk]:
    """Decode the chunks that a script has leased. A large chunk's documents are read from its job's hash."""
    headers = [_decode_header(header) for header, _, _ in rows]
    reads = [
        ("HMGET", key("job", header.job), f"documents:{header.first}", "cancelled")
        for header, (_, documents, _) in zip(headers, rows, strict=True)
        if not documents
    ]
    bulky, chunks = iter(ledger.send(*reads) if reads else ()), []
    for header, (_, documents, page) in zip(headers, rows, strict=True):
        cancelled = header.cancelled
        if not documents:
            documents, cancelled = next(bulky)
        if documents:  # else the lease has passed on, or the project has been deleted
            chunks.append(
                Chunk(
                    entry=header.entry,
                    job=header.job,
                    first=header.first,
                    deaths=header.deaths,
                    size=header.size,
                    documents=_split(documents),
                    page=msgspec.msgpack.decode(page, type=FetchedPage) if page else None,
                    spec=_decode_spec(header.spec),
                    accepted=header.accepted,
                    cancelled=bool(cancelled),
                )
            )
    return chunks


def _split(joined: bytes) -> list[bytes]:
    """Split a chunk into its documents, with `find` since that is faster than `bytes.split`."""
    documents, start = [], 0
    while (end := joined.find(SEPARATOR, start)) >= 0:
        documents.append(joined[start:end])
        start = end + 1
    return [*documents, joined[start:]]


@functools.lru_cache(maxsize=256)
def _decode_spec(encoded: str) -> JobSpec:
    return msgspec.json.decode(encoded, type=JobSpec)


def _plan(chunk: Chunk, outcomes: Sequence[bytes | Requeue]) -> tuple[dict[str, Any], list[bytes]]:
    """Split a chunk's outcomes into runs to publish and runs to queue again, with their payloads."""
    published, requeued, results, passed_on = [], [], [], []
    offset = 0
    for step, group in itertools.groupby(
        outcomes, lambda outcome: None if type(outcome) is bytes else outcome
    ):
        run: list[Any] = list(group)
        if not isinstance(step, Requeue):
            published.append({"first": chunk.first + offset, "count": len(run)})
            results += run
        else:
            # A chunk for each URL, since fetches end at different times.
            count = 1 if step.queue == "fetch" else len(run)
            for start in range(offset, offset + len(run), count):
                requeued.append(
                    {
                        "queue": step.queue,
                        "first": chunk.first + start,
                        "count": count,
                        "deaths": chunk.deaths,
                    }
                )
                page = msgspec.msgpack.encode(step.page) if step.page else b""
                passed_on += [SEPARATOR.join(chunk.documents[start : start + count]), page]
        offset += len(run)
    plan = {"entry": chunk.entry, "job": chunk.job, "first": chunk.first, "size": chunk.size}
    return plan | {"published": published, "requeued": requeued}, results + passed_on
