"""Reading a project's result stream for those who have no Redis client, and managing its groups."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from typing import Any

import redis

from classmark.errors import NotFound
from classmark.ledger.link import LONGEST_BLOCK, Link, key
from classmark.messages.jobs import Group

REDELIVERY_SECONDS = 30
Entries = list[tuple[str, bytes]]  # each entry's id and its encoded result


def read_after(link: Link, project_id: str, name: str, cursor: str, limit: int, wait: float) -> Entries:
    for block in _blocks(wait):
        if read := link.redis.xread({key("results", name): cursor}, limit, block):
            entries = _entries(read[0][1])
            link.run("advance", project_id, cursor, entries[-1][0])
            return entries
    return []


def latest(link: Link, name: str, limit: int) -> Entries:
    return _entries(link.redis.xrevrange(key("results", name), count=limit)[::-1])


def ensure_group(link: Link, name: str, group: str, start: str = "0") -> None:
    """By default a new group starts with the oldest result that is held."""
    with _ignoring("BUSYGROUP"):
        link.redis.xgroup_create(key("results", name), group, start, mkstream=True)


def read_group(
    link: Link, name: str, group: str, limit: int, wait: float = 0, redelivery: float = REDELIVERY_SECONDS
) -> Entries:
    """What has gone unacknowledged for `redelivery` seconds, or else what is new."""
    stream = key("results", name)
    with _ignoring("NOGROUP", "UNBLOCKED"):  # the group or the project was deleted meanwhile
        for block in _blocks(wait):
            lapsed = link.redis.xpending_range(stream, group, "-", "+", limit, idle=int(redelivery * 1000))
            ids = [pending["message_id"] for pending in lapsed]
            if ids and (
                claimed := link.redis.xclaim(stream, group, "classmark", int(redelivery * 1000), ids)
            ):
                return _entries(claimed)
            if read := link.redis.xreadgroup(group, "classmark", {stream: ">"}, limit, block):
                return _entries(read[0][1])
    return []


def acknowledge(link: Link, name: str, group: str, entries: Sequence[str]) -> None:
    if entries:
        link.redis.xack(key("results", name), group, *entries)


def groups(link: Link, name: str) -> list[Group]:
    with _ignoring("no such key"):
        found = link.redis.xinfo_groups(key("results", name))
        return [
            Group(group["name"].decode(errors="replace"), group["pending"], group["lag"]) for group in found
        ]
    return []


def delete_group(link: Link, name: str, group: str) -> None:
    if not link.redis.exists(key("results", name)) or not link.redis.xgroup_destroy(
        key("results", name), group
    ):
        raise NotFound("unknown_group", f"The result stream of {name!r} has no group {group!r}.")


def _entries(read: list[tuple[bytes, dict[bytes, Any]]]) -> Entries:
    return [(entry.decode(), fields[b"result"]) for entry, fields in read]


def _blocks(wait: float) -> Iterator[int | None]:
    """Milliseconds to block for, turn by turn; at first none, since Redis reads 0 as for ever."""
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
