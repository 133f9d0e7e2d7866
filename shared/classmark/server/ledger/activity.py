"""Reads the counters that the ledger keeps for each project: its backlog, and its answers by the hour."""

import collections
import time
from collections.abc import Sequence
from typing import NamedTuple

from classmark.messages.operations import Backlog
from classmark.server.ledger.connection import LedgerConnection, key

KEPT_HOURS = 720
STATUSES = ("ok", "unsure", "error")
LABEL = "label:"  # the prefix of the counters of labels and cluster ids, in an hour's counts
NEW_WORDS = "new_words"  # sums each document's share of words that are new to the model, in thousandths
LATENCY_BASE = 4  # the counter `latency:N` holds the jobs that took up to 4 ** N milliseconds
_CURSORS = (b"read", b"received")  # the fields of a project's hash that are no counts


class Usage(NamedTuple):
    """What a project holds in Redis."""

    bytes: int
    waiting: int  # documents


def usages(ledger: LedgerConnection, project_ids: Sequence[str]) -> list[Usage]:
    """Read the usage of many projects in one round trip."""
    reads = [("HMGET", key("project", project_id), "bytes", "waiting") for project_id in project_ids]
    return [
        Usage(int(held or 0), int(waiting or 0)) for held, waiting in (ledger.send(*reads) if reads else ())
    ]


def totals(ledger: LedgerConnection, project_id: str) -> collections.Counter[str]:
    """Read all of a project's counters."""
    found = ledger.redis.hgetall(key("project", project_id))
    return _counter({name: value for name, value in found.items() if name not in _CURSORS})


def backlog(ledger: LedgerConnection, project_id: str) -> Backlog:
    """Report a project's waiting documents, the age of its oldest job, its bytes and its answers so far."""
    counts = totals(ledger, project_id)
    oldest = ledger.redis.zrange(key("open", project_id), 0, 0, withscores=True)
    age = max(0.0, time.time() - oldest[0][1]) if oldest else 0.0
    answered = sum(counts[status] for status in STATUSES)
    return Backlog(
        documents=counts["waiting"], oldest_seconds=round(age, 3), bytes=counts["bytes"], results=answered
    )


def open_jobs(ledger: LedgerConnection, project_id: str) -> list[str]:
    """Return the ids of a project's unfinished jobs."""
    return [job.decode() for job in ledger.redis.zrange(key("open", project_id), 0, -1)]


def model_in_use(ledger: LedgerConnection, project_id: str, version: int) -> bool:
    """Whether an unfinished job is fixed to this model version."""
    return totals(ledger, project_id)[f"model:{version}"] > 0


def hourly_counts(
    ledger: LedgerConnection, project_id: str, count: int
) -> dict[int, collections.Counter[str]]:
    """Read the counts of the last hours, oldest first, by the Unix time at which each began."""
    now = int(time.time() // 3600)
    wanted = range(now - min(count, KEPT_HOURS) + 1, now + 1)
    reads = ledger.redis.pipeline(transaction=False)
    for hour in wanted:
        reads.hgetall(key("activity", project_id, hour))
    return {hour * 3600: _counter(found) for hour, found in zip(wanted, reads.execute(), strict=True)}


def _counter(found: dict[bytes, bytes]) -> collections.Counter[str]:
    return collections.Counter({name.decode(): int(value) for name, value in found.items()})
