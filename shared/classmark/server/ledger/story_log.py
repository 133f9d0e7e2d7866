"""The story log: a Redis stream of changes to a project's stories, which workers replay to get their state.

A worker adds one record each time that it publishes the results of some articles.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from classmark.server.ledger.connection import LedgerConnection, key

START = "0-0"  # an entry id that comes before every other
_PAGE = 200


class LogEntry(NamedTuple):
    """One record of the log."""

    id: str
    position: str  # the id that it first had; a record that was rewritten is replayed in its old place
    record: bytes

    @property
    def replay_order(self) -> tuple[int, ...]:
        return tuple(map(int, self.position.split("-")))


def read(ledger: LedgerConnection, project_id: str, after: str = START) -> Iterator[LogEntry]:
    """Yield the entries that were added after the given one."""
    while entries := ledger.redis.xrange(key("stories", project_id), f"({after}", count=_PAGE):
        for entry_id, fields in entries:
            after = entry_id.decode()
            yield LogEntry(after, fields.get(b"position", entry_id).decode(), fields[b"record"])
        if len(entries) < _PAGE:
            return


def contains(ledger: LedgerConnection, project_id: str, entry_id: str) -> bool:
    """Whether the log still has this entry."""
    return bool(ledger.redis.xrange(key("stories", project_id), entry_id, entry_id))


def rewrite(
    ledger: LedgerConnection, project_id: str, entries: Sequence[LogEntry], *, last_seen: str
) -> bool:
    """Replace these entries' records. Return False, changing nothing, if any was added after `last_seen`."""
    places = [{"entry": entry.id, "position": entry.position} for entry in entries]
    request = {"project": project_id, "last": last_seen, "records": places}
    return bool(ledger.run("rewrite_stories", request, *(entry.record for entry in entries)))
