"""The entries that feeds have given: kept whole until they are in a job, and then as a key."""

import itertools
import secrets
import time
from collections.abc import Mapping

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, true, update

from classmark.server.store.database import slices
from classmark.server.store.outbound.feeds import Feed
from classmark.server.store.tables import feed_entries as entries

REMEMBERED = 5000  # for each feed, beside those that it lists now
MOST_WAITING = 10_000
MOST_WAITING_BYTES = 32 << 20
JOB_DOCUMENTS = 100

_WAITING = entries.c.waiting == true()  # spelt out, so that SQLite uses the index
_SIZE = func.length(entries.c.document)


def record(db: Connection, feed: Feed, listed: Mapping[str, bytes]) -> None:
    """Note the documents that a feed lists, by key. The caller holds the project's lock.

    Every feed remembers all of its own, but only the first feed to list an entry submits it.
    """
    now = time.time()
    in_project: set[str] = set()
    in_feed: set[str] = set()
    for keys in slices(listed):
        known = (entries.c.project_id == feed.project_id) & entries.c.key.in_(keys)
        rows = db.execute(select(*entries.c["seq", "key", "feed_id"]).where(known)).all()
        own = {row.key: row.seq for row in rows if row.feed_id == feed.id}
        in_project |= {row.key for row in rows}
        in_feed |= own.keys()
        db.execute(update(entries).where(entries.c.seq.in_(own.values())).values(seen=now))
    new = [
        {"key": key, "waiting": key not in in_project, "document": None if key in in_project else document}
        for key, document in listed.items()
        if key not in in_feed
    ]
    if new:
        db.execute(insert(entries).values(project_id=feed.project_id, feed_id=feed.id, seen=now), new)
    dropped = select(entries.c.seq).where(entries.c.feed_id == feed.id, entries.c.seen < now, ~_WAITING)
    forgotten = dropped.order_by(entries.c.seen.desc(), entries.c.seq.desc()).offset(REMEMBERED)
    db.execute(delete(entries).where(entries.c.seq.in_(forgotten)))


def too_many_wait(db: Connection, feed: Feed) -> bool:
    waiting = select(func.count(), func.sum(_SIZE)).where(_WAITING, entries.c.feed_id == feed.id)
    count, size = db.execute(waiting).one()
    return bool(count >= MOST_WAITING or (size or 0) >= MOST_WAITING_BYTES)


def waiting_projects(db: Connection) -> set[str]:
    return set(db.scalars(select(entries.c.project_id).where(_WAITING).distinct()))


def next_job(db: Connection, project_id: str, most_bytes: int) -> tuple[str, list[bytes]] | None:
    """An idempotency key and its documents: the same ones until they are marked as submitted.

    The caller holds the project's lock, and commits before it submits.
    """
    query = select(entries.c.seq, entries.c.job, _SIZE.label("size")).where(_waiting_in(project_id))
    oldest = db.execute(query.order_by(entries.c.seq).limit(JOB_DOCUMENTS)).all()
    if not oldest:
        return None
    job = oldest[0].job
    if job is None:
        job = f"feeds-{secrets.token_hex(12)}"
        fitting = sum(total <= most_bytes for total in itertools.accumulate(row.size for row in oldest))
        chosen = [row.seq for row in oldest[: max(1, fitting)]]
        db.execute(update(entries).where(entries.c.seq.in_(chosen)).values(job=job))
    documents = select(entries.c.document).where(_waiting_in(project_id), entries.c.job == job)
    return job, list(db.scalars(documents.order_by(entries.c.seq)))


def mark_submitted(db: Connection, project_id: str, job: str) -> None:
    submitted = update(entries).where(_waiting_in(project_id), entries.c.job == job)
    db.execute(submitted.values(waiting=False, job=None, document=None))


def _waiting_in(project_id: str) -> ColumnElement[bool]:
    return _WAITING & (entries.c.project_id == project_id)
