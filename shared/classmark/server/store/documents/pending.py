"""The queue of added URLs that wait to be fetched, and of added pages that wait for text extraction."""

import time
import zlib
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Engine, Exists, exists, select, tuple_, update

from classmark.server.store import projects, tables
from classmark.server.store.documents.listing import PENDING
from classmark.server.store.short_writes import write_in_steps
from classmark.server.store.tables import contents

MOST_ATTEMPTS = 4
Stage = Literal["unfetched", "unread"]
_KEY = tuple_(contents.c.project_id, contents.c.hash)


class PendingContent(NamedTuple):
    """A content that a worker has leased, to fetch it or to extract its text."""

    project_id: str
    hash: str
    stage: Stage
    attempt: int
    title: str
    url: str
    html: str


def any_claimable(db: Connection, stage: Stage) -> bool:
    """Say whether any content at this stage can be claimed."""
    return bool(db.scalar(select(exists().where(_free(stage)))))


def claim(db: Connection, stage: Stage, most: int, lease_seconds: float) -> list[PendingContent]:
    """Lease up to `most` contents at this stage.

    A content whose earlier worker died is leased alone, so that another crash does not count against other
    contents.
    """
    found = db.execute(
        select(*contents.c["project_id", "hash", "attempts"]).where(_free(stage)).limit(most)
    ).all()
    chosen = [row for row in found if not row.attempts] or found[:1]
    return lease(db, stage, [(row.project_id, row.hash) for row in chosen], lease_seconds)


def unfetched_projects(db: Connection) -> list[str]:
    """List the projects that have URLs to fetch."""
    owners = tables.projects
    return list(
        db.scalars(
            select(owners.c.id).where(
                exists().where(_free("unfetched"), contents.c.project_id == owners.c.id)
            )
        )
    )


def unfetched(db: Connection, project_id: str, after: str, most: int) -> list[tuple[str, str]]:
    """List the hash and URL of contents that wait to be fetched, in order, after the hash `after`."""
    query = select(contents.c.hash, contents.c.url).order_by(contents.c.hash).limit(most)
    query = query.where(_free("unfetched"), contents.c.project_id == project_id, contents.c.hash > after)
    return [(content_hash, url) for content_hash, url in db.execute(query)]


def lease(
    db: Connection, stage: Stage, keys: list[tuple[str, str]], lease_seconds: float
) -> list[PendingContent]:
    """Lease those that are still free, of the contents with these project ids and hashes."""
    rows = db.execute(
        update(contents)
        .where(_free(stage), _KEY.in_(keys))
        .values(leased_until=time.time() + lease_seconds, attempts=contents.c.attempts + 1)
        .returning(*contents.c["project_id", "hash", "title", "url", "html", "attempts"])
    ).all()
    claimed = []
    for project_id, content_hash, title, url, html, attempts in rows:
        content = PendingContent(
            project_id,
            content_hash,
            stage,
            attempts,
            title,
            url,
            zlib.decompress(html).decode() if html else "",
        )
        if attempts > MOST_ATTEMPTS:
            fail(db, content, "Reading it stopped a worker again and again.")
        else:
            claimed.append(content)
    return claimed


def renew(db: Connection, held: list[PendingContent], lease_seconds: float) -> None:
    """Extend the leases of contents that are still being worked on."""
    running = _KEY.in_([(item.project_id, item.hash) for item in held]) & (contents.c.leased_until > 0)
    db.execute(update(contents).where(running).values(leased_until=time.time() + lease_seconds))


def release(db: Connection, content: PendingContent) -> None:
    """Release a leased content unchanged, without counting the attempt."""
    _advance(db, content)


def store_fetched(db: Connection, content: PendingContent, html: str) -> None:
    """Store a fetched page, which then waits for extraction."""
    _advance(db, content, state="unread", html=zlib.compress(html.encode(), 1))


def store_extracted(
    db: Connection, content: PendingContent, extractor: int, *, text: str, fields: str | None
) -> None:
    """Store a page's extracted text, which makes it ready."""
    _advance(db, content, state="ready", extractor=extractor, text=text, fields=fields)


def fail(db: Connection, content: PendingContent, reason: str) -> None:
    """Mark a content as failed, with the reason that users are shown."""
    _advance(db, content, state="failed", error=reason)


def requeue_outdated(engine: Engine, project_id: str, extractor: int) -> bool:
    """Queue the pages that another version of the extractor has read. Return whether there were any."""
    last = ""

    def requeue_some(db: Connection, most: int) -> int:
        nonlocal last
        mine = contents.c.project_id == project_id
        outdated = (contents.c.state == "ready") & contents.c.extractor.not_in([0, extractor])
        query = (
            select(contents.c.hash).where(mine, outdated, contents.c.hash > last).order_by(contents.c.hash)
        )
        hashes = db.scalars(query.limit(most)).all()
        if hashes:
            db.execute(update(contents).where(mine, contents.c.hash.in_(hashes)).values(state="unread"))
            last = hashes[-1]
        return len(hashes)

    return write_in_steps(engine, requeue_some) > 0


def any_in_project(db: Connection, project_id: str) -> bool:
    """Say whether the project has any content that waits to be fetched or extracted."""
    return bool(db.scalar(select(of_project(project_id))))


def of_project(project_id: str | ColumnElement[str], stages: Sequence[str] = PENDING) -> Exists:
    """Build the condition that the project has a content at one of these stages."""
    return exists().where(contents.c.state.in_(stages), contents.c.project_id == project_id)


def _free(stage: Stage) -> ColumnElement[bool]:
    return (contents.c.state == stage) & (contents.c.leased_until < time.time())


def _advance(db: Connection, content: PendingContent, **values: Any) -> None:
    """Update a leased content and release it. This does nothing if the lease has passed to another worker."""
    projects.mark_changed(db, content.project_id)
    which = (contents.c.project_id == content.project_id) & (contents.c.hash == content.hash)
    db.execute(
        update(contents)
        .where(which, contents.c.state == content.stage, contents.c.attempts == content.attempt)
        .values(attempts=0, leased_until=0, **values)
    )
