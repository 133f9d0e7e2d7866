"""The workers' side of the ledger: leasing chunks, and settling them."""

import functools
import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import redis

from classmark.server.ledger.activity import KEPT_HOURS
from classmark.server.ledger.connection import Link, key
from classmark.server.ledger.job_spec import SEPARATOR, Chunk, Fetched, Lane, Onward, Order
from classmark.server.ledger.jobs import CHUNK_BYTES, CHUNK_DOCUMENTS

LEASE_SECONDS = 3
MOST_DEATHS = 4  # of workers that held a document alone


class Claim(NamedTuple):
    chunks: list[Chunk]
    more: bool  # whether another worker would find work too
    previous_taker: str


def has_work(link: Link, lane: Lane) -> bool:
    return bool(link.redis.exists(key(lane, "turns")))


def claim(
    link: Link,
    lane: Lane,
    *,
    taker: str = "",
    found_quick: str = "",
    most: int = CHUNK_DOCUMENTS,
    passing_over: Collection[str] = (),
    staying: bool = True,
    wait: float = 0,
) -> Claim:
    """Lease about `most` documents of one project, first recovering any whose lease ran out.

    A project of quick work gets more, and most if the caller names it as `found_quick`.
    A caller about to leave says so with `staying`; work that comes after that sends a wake-up.
    With `wait`, it first waits up to so many seconds for a new chunk.
    """
    bell = ("BLPOP", key(lane, "bell"), wait) if wait else ()
    terms = LEASE_SECONDS * 1000, most, CHUNK_BYTES, int(staying), taker, found_quick
    more, rows, previous = link.run("claim", lane, *terms, *passing_over, after=bell)
    return Claim(as_chunks(link, rows), bool(more), previous.decode())


def renew(link: Link, lane: Lane, chunks: Sequence[Chunk]) -> None:
    for project_id, own in itertools.groupby(chunks, lambda chunk: chunk.order.project_id):
        try:
            link.redis.xclaim(
                key(lane, project_id), "workers", "all", 0, [chunk.entry for chunk in own], justid=True
            )
        except redis.ResponseError as error:
            if not str(error).startswith("NOGROUP"):  # the project has been deleted
                raise


def settle(
    link: Link,
    lane: Lane,
    chunks: Sequence[Chunk],
    outcomes: Sequence[bytes | Onward],
    *,
    counts: Mapping[str, int] | None = None,
    story_record: bytes = b"",
) -> str | None:
    """Give each document of one project's chunks its encoded result, or send it onward.

    Returns None, having changed nothing, if the lease had passed on; else the story record's position.
    """
    plans, payloads, start = [], [], 0
    for chunk in chunks:
        plan, payload = _plan(chunk, outcomes[start : start + len(chunk.documents)])
        plans.append(plan)
        payloads += payload
        start += len(chunk.documents)
    order = chunks[0].order
    whole = {
        "lane": lane,
        "project": order.project_id,
        "name": order.project,
        "publish": order.publish,
        "chunks": plans,
        "counts": counts if counts and order.publish else {},  # trials must not look like drift
        "keep_activity": KEPT_HOURS * 3600,
    }
    settled = link.run("settle", msgspec.json.encode(whole), story_record, *payloads)
    if not settled:
        return None
    position, asleep = settled
    for sleeper in asleep:
        link.wake(sleeper.decode())
    return str(position.decode())


def hand_back(link: Link, lane: Lane, chunks: Sequence[Chunk]) -> None:
    """Queue chunks again as they were, holding nothing against their documents."""
    settle(link, lane, chunks, [Onward(lane, chunk.page) for chunk in chunks for _ in chunk.documents])


def story_records(link: Link, project_id: str, after: str) -> list[tuple[str, bytes]]:
    """The next few changes to a stories project's state."""
    entries = link.redis.xrange(key("stories", project_id), f"({after}", count=200)
    return [(position.decode(), fields[b"record"]) for position, fields in entries]


def _plan(chunk: Chunk, outcomes: Sequence[bytes | Onward]) -> tuple[dict[str, Any], list[bytes]]:
    """Split a chunk's outcomes into runs of results, and runs that go onward together."""
    runs, onward, results, passed = [], [], [], []
    offset = 0
    for step, group in itertools.groupby(
        outcomes, lambda outcome: None if type(outcome) is bytes else outcome
    ):
        run: list[Any] = list(group)
        if not isinstance(step, Onward):
            runs.append((chunk.first + offset, len(run)))
            results += run
        else:
            size = 1 if step.lane == "fetch" else len(run)  # each URL ends in its own time
            for start in range(offset, offset + len(run), size):
                onward.append((step.lane, chunk.first + start, size, chunk.deaths))
                page = msgspec.msgpack.encode(step.page) if step.page else b""
                passed += [SEPARATOR.join(chunk.documents[start : start + size]), page]
        offset += len(run)
    plan = {"entry": chunk.entry, "job": chunk.job, "first": chunk.first, "size": chunk.size}
    return plan | {"runs": runs, "onward": onward}, results + passed


@functools.lru_cache(maxsize=256)
def _order(encoded: bytes) -> Order:
    return msgspec.json.decode(encoded, type=Order)


def as_chunks(link: Link, rows: list[list[Any]]) -> list[Chunk]:
    """From what a script has leased."""
    beside = [
        ("HMGET", key("job", row[1].decode()), f"documents:{row[2]}", "cancelled")
        for row in rows
        if not row[5]
    ]
    bulky, chunks = iter(link.send(*beside) if beside else ()), []
    for entry, job, first, deaths, size, documents, page, order, accepted, cancelled in rows:
        if not documents:
            documents, cancelled = next(bulky)
        if documents:  # else the lease has passed on, or the project has been deleted
            fetched = msgspec.msgpack.decode(page, type=Fetched) if page else None
            place = entry.decode(), job.decode(), first, deaths, size
            chunks.append(
                Chunk(
                    *place,
                    documents.split(SEPARATOR),
                    fetched,
                    _order(order),
                    float(accepted),
                    bool(cancelled),
                )
            )
    return chunks
