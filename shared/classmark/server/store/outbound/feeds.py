"""The state of each polled feed."""

import hashlib
import time
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, select, true

from classmark.messages.base import utc_datetime
from classmark.messages.projects import FeedState
from classmark.server.store.database import in_clause_slices, upsert
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.tables import feeds

LONGEST_PAUSE_SECONDS = 6 * 3600
FAILURES_BEFORE_WARNING = 3  # failures in a row

_States = dict[str, Sequence[Any]]  # by a feed's id, the last four fields of its `Feed`


class Feed(NamedTuple):
    """A project's feed, with the outcome of its last poll."""

    id: str
    project_id: str
    url: str
    polled: float = 0
    validators: dict[str, str] = {}
    failures: int = 0
    error: str | None = None

    def is_due(self, every: float) -> bool:
        """Say whether it is time to poll. Each failure after the first doubles the pause."""
        pause = min(every * 2 ** min(self.failures - 1, 20), LONGEST_PAUSE_SECONDS)
        return not self.polled or time.time() >= self.polled + max(every, pause)


def of_project(db: Connection, project: ProjectRecord) -> list[Feed]:
    """List the feeds in a project's settings, also those that were never polled."""
    return _listed(project, _stored(db, feeds.c.project_id == project.id))


def of_all(db: Connection, projects: Sequence[ProjectRecord]) -> tuple[list[list[Feed]], set[str]]:
    """List the feeds of each of the projects, and the ids of all other feeds that have a stored state."""
    stored = _stored(db, true())
    listed = [_listed(project, stored) for project in projects]
    return listed, stored.keys() - {feed.id for own in listed for feed in own}


def refreshed(db: Connection, feed: Feed) -> Feed:
    """Read a feed's state again."""
    return Feed(feed.id, feed.project_id, feed.url, *_stored(db, feeds.c.id == feed.id).get(feed.id, ()))


def states(db: Connection, project: ProjectRecord) -> list[FeedState]:
    """Describe a project's feeds for the API."""
    return [
        FeedState(feed.url, utc_datetime(feed.polled) if feed.polled else None, feed.failures, feed.error)
        for feed in of_project(db, project)
    ]


def record_poll(db: Connection, feed: Feed, validators: dict[str, str], error: str | None = None) -> None:
    """Store the outcome of a poll, with the headers that make the next one conditional."""
    failures = feed.failures + 1 if error else 0
    values = {"polled": time.time(), "validators": validators, "failures": failures, "error": error}
    new = upsert(db, feeds).values(id=feed.id, project_id=feed.project_id, **values)
    db.execute(new.on_conflict_do_update(index_elements=["id"], set_=values))


def forget(db: Connection, feed_ids: Collection[str]) -> None:
    """Delete the state of these feeds, and their entries."""
    for part in in_clause_slices(feed_ids):
        db.execute(delete(feeds).where(feeds.c.id.in_(part)))


def _id(project: ProjectRecord, url: str) -> str:
    return hashlib.sha256(f"{project.id} {url}".encode()).hexdigest()[:32]


def _listed(project: ProjectRecord, stored: _States) -> list[Feed]:
    ids = {_id(project, url): url for url in project.settings.feeds}
    return [Feed(feed_id, project.id, url, *stored.get(feed_id, ())) for feed_id, url in ids.items()]


def _stored(db: Connection, which: ColumnElement[bool]) -> _States:
    rows = db.execute(select(*feeds.c["id", "polled", "validators", "failures", "error"]).where(which))
    return {row[0]: row[1:] for row in rows}
