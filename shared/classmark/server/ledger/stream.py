"""Reads a project's result stream for HTTP clients and webhooks, and manages its consumer groups."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import redis

from classmark.errors import NotFound
from classmark.messages.jobs import Group
from classmark.server.ledger.connection import LONGEST_BLOCK, LedgerConnection, key

REDELIVERY_SECONDS = 30
PAGE_BYTES = 16 << 20
_STEP_RESULTS = 64  # the most results in one read, and so the most by which a page can overshoot PAGE_BYTES
Entries = list[tuple[str, bytes]]  # each entry's id and its encoded result


def read_after(
    ledger: LedgerConnection, project_id: str, name: str, cursor: str, limit: int, wait: float
) -> Entries:
    """Read the results after a cursor, waiting up to `wait` seconds for some. They count as delivered."""

    def read(count: int, last: str | None, block: int | None) -> Any:
        return _entries_of(ledger.redis.xread({key("results", name): last or cursor}, count, block))

    for block in _block_times(wait):
        entries = _read_page(read, limit, block)
        if entries or block is None:  # even an empty read shows that the results before its cursor arrived
            last = entries[-1][0] if entries else cursor
            ledger.run("mark_read", {"project": project_id, "cursor": cursor, "last": last})
        if entries:
            return entries
    return []


def latest(ledger: LedgerConnection, name: str, limit: int) -> Entries:
    """Read the newest results, oldest first. They do not count as delivered."""

    def read(count: int, last: str | None, _: int | None) -> Any:
        return ledger.redis.xrevrange(key("results", name), f"({last}" if last else "+", count=count)

    return _read_page(read, limit)[::-1]


def ensure_group(ledger: LedgerConnection, project_id: str, name: str, group: str, start: str = "0") -> None:
    """Make a consumer group unless it exists. By default it starts with the oldest result that is held."""
    ledger.run("create_group", {"project": project_id, "name": name, "group": group, "start": start})


def read_group(
    ledger: LedgerConnection,
    name: str,
    group: str,
    limit: int,
    wait: float = 0,
    redelivery: float = REDELIVERY_SECONDS,
) -> Entries:
    """Read a group's results that have gone unacknowledged for `redelivery` seconds, or else its new ones."""
    stream, idle = key("results", name), int(redelivery * 1000)

    def lapsed(count: int, last: str | None, _: int | None) -> Any:
        pending = ledger.redis.xpending_range(
            stream, group, f"({last}" if last else "-", "+", count, idle=idle
        )
        ids = [entry["message_id"] for entry in pending]
        return ledger.redis.xclaim(stream, group, "classmark", idle, ids) if ids else []

    def new(count: int, _: str | None, block: int | None) -> Any:
        return _entries_of(ledger.redis.xreadgroup(group, "classmark", {stream: ">"}, count, block))

    with _ignoring("NOGROUP", "UNBLOCKED"):  # the group or the project was deleted meanwhile
        for block in _block_times(wait):
            if entries := _read_page(lapsed, limit) or _read_page(new, limit, block):
                return entries
    return []


def acknowledge(ledger: LedgerConnection, name: str, group: str, entries: Sequence[str]) -> None:
    """Tell Redis that a group has handled these entries."""
    if entries:
        ledger.redis.xack(key("results", name), group, *entries)


def groups(ledger: LedgerConnection, name: str) -> list[Group]:
    """List a project's consumer groups, with how far behind each is."""
    with _ignoring("no such key"):
        found = ledger.redis.xinfo_groups(key("results", name))
        return [
            Group(name=group["name"].decode(errors="replace"), pending=group["pending"], unread=group["lag"])
            for group in found
        ]
    return []


def delete_group(ledger: LedgerConnection, name: str, group: str) -> None:
    """Delete a consumer group, or raise NotFound."""
    if not ledger.redis.exists(key("results", name)) or not ledger.redis.xgroup_destroy(
        key("results", name), group
    ):
        raise NotFound("unknown_group", f"The result stream of {name!r} has no group {group!r}.")


def _read_page(
    read: Callable[[int, str | None, int | None], Any], limit: int, block: int | None = None
) -> Entries:
    """Read up to `limit` entries and about PAGE_BYTES.

    Redis limits a read by count alone, so each step is sized by the largest result so far.
    """
    entries: Entries = []
    count, room, largest = min(limit, 8), PAGE_BYTES, 1
    while count > 0:
        found = read(count, entries[-1][0], None) if entries else read(count, None, block)
        entries += [(entry.decode(), fields[b"result"]) for entry, fields in found]
        if len(found) < count:
            break
        sizes = [len(result) for _, result in entries[-count:]]
        room, largest = room - sum(sizes), max(largest, *sizes)
        count = min(limit - len(entries), _STEP_RESULTS, room // largest)
    return entries


def _entries_of(read: Any) -> Any:
    return read[0][1] if read else []


def _block_times(wait: float) -> Iterator[int | None]:
    """Yield the BLOCK argument, in milliseconds, of each successive read until `wait` seconds have passed.

    The first is None, for a read that does not block, since Redis takes 0 to mean for ever.
    """
    deadline = time.monotonic() + wait
    yield None
    while (left := deadline - time.monotonic()) > 0:
        yield max(1, int(1000 * min(left, LONGEST_BLOCK)))


@contextlib.contextmanager
def _ignoring(*starts: str) -> Iterator[None]:
    try:
        yield
    except redis.ResponseError as error:
        if not str(error).startswith(starts):
            raise
