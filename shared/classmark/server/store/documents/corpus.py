"""A project's documents as a training, the review queue or a similarity search reads them."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, func, literal, null, select

from classmark.server.store.database import slices
from classmark.server.store.documents import categories
from classmark.server.store.documents.collection import newest_time, with_ids
from classmark.server.store.documents.listing import ONLY_COLLECTED, WITH_CONTENT
from classmark.server.store.tables import collected, contents, documents

_STREAMED = {"yield_per": 1000}


class Stored(NamedTuple):
    seq: int
    id: str
    labels: str
    batch: str | None
    date: float | None
    title: str
    url: str
    fields: str | None
    text: str


class Extent(NamedTuple):
    """Which documents a training read, so that it can be made again."""

    without: Sequence[str] = ()  # batches
    last_added: int | None = None  # a `seq`
    last_brought: float | None = None  # a time
    last_rename: int = 0  # a `seq` of `renames`


def extent(db: Connection, project_id: str, without: Sequence[str]) -> Extent:
    return Extent(
        without,
        _last_added(db, project_id),
        newest_time(db, project_id),
        categories.last_rename(db, project_id),
    )


def added(
    db: Connection,
    project_id: str,
    *,
    labelled: bool | None = None,
    without: Collection[str] = (),
    most: int | None = None,
    after: int = 0,
    until: int | None = None,
    last_rename: int | None = None,
) -> Iterator[Stored]:
    """Readable added documents, newest first, as they stood at `until`, less the batches `without`."""
    mine = documents.c.project_id == project_id
    newest = select(func.max(documents.c.seq)).where(
        mine, ~documents.c.repeat, documents.c.origin.not_in(without)
    )
    as_they_stand = not without  # which is quicker to find
    if until is not None and until < _last_added(db, project_id):
        newest, as_they_stand = newest.where(documents.c.seq <= until), False
    query = (
        select(
            *documents.c["seq", "id", "labels", "origin", "date"],
            *contents.c["title", "url", "fields", "text"],
            documents.c.last_rename,
        )
        .select_from(WITH_CONTENT)
        .where(mine, documents.c.seq > after, contents.c.state == "ready")
        .where(documents.c.current if as_they_stand else documents.c.seq.in_(newest.group_by(documents.c.id)))
        .order_by(documents.c.seq.desc())
        .limit(most)
    )
    if labelled is not None:
        query = query.where(documents.c.labelled == labelled)
    renames = categories.RenameLog(db, project_id, last_rename)
    return (
        Stored(seq, document_id, renames.apply(labels, given_after), *rest)
        for seq, document_id, labels, *rest, given_after in db.execute(query, execution_options=_STREAMED)
    )


def brought(
    db: Connection, project_id: str, *, most: int | None = None, after: int = 0, until: float | None = None
) -> Iterator[Stored]:
    """The documents that only jobs brought, newest first."""
    query = (
        select(
            *collected.c["seq", "id"],
            literal("[]"),
            null(),
            *collected.c["date", "title", "url", "fields", "text"],
        )
        .where(collected.c.seq > after, collected.c.project_id == project_id, ONLY_COLLECTED)
        .order_by(collected.c.seq.desc())
        .limit(most)
    )
    if until is not None:
        query = query.where(collected.c.time <= until)
    return map(Stored._make, db.execute(query, execution_options=_STREAMED))


def existing(db: Connection, project_id: str, ids: Collection[str]) -> set[str]:
    return {
        found
        for table in (documents, collected)
        for part in slices(ids)
        for found in db.scalars(select(table.c.id).where(with_ids(table, project_id, part)))
    }


def _last_added(db: Connection, project_id: str) -> int:
    last = select(func.max(documents.c.seq)).where(documents.c.project_id == project_id, documents.c.current)
    return db.scalar(last) or 0
