"""A project's documents as a training, the review queue or a similarity search reads them."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from sqlalchemy import Connection, func, literal, null, select

from classmark.store.collection import with_ids
from classmark.store.database import slices
from classmark.store.documents import ONLY_COLLECTED, WITH_CONTENT
from classmark.store.tables import collected, contents, documents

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


def added(
    db: Connection,
    project_id: str,
    *,
    labelled: bool | None = None,
    without: Collection[str] = (),
    most: int | None = None,
    after: int = 0,
) -> Iterator[Stored]:
    """Readable added documents, newest first, as they would stand with the batches `without` taken out."""
    mine = documents.c.project_id == project_id
    newest = select(func.max(documents.c.seq)).where(mine, documents.c.origin.not_in(without))
    query = (
        select(
            *documents.c["seq", "id", "labels", "origin", "date"],
            *contents.c["title", "url", "fields", "text"],
        )
        .select_from(WITH_CONTENT)
        .where(mine, documents.c.seq > after, contents.c.state == "ready")
        .where(documents.c.seq.in_(newest.group_by(documents.c.id)) if without else documents.c.current)
        .order_by(documents.c.seq.desc())
        .limit(most)
    )
    if labelled is not None:
        query = query.where(documents.c.labelled == labelled)
    return map(Stored._make, db.execute(query, execution_options=_STREAMED))


def brought(db: Connection, project_id: str, *, most: int | None = None, after: int = 0) -> Iterator[Stored]:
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
    return map(Stored._make, db.execute(query, execution_options=_STREAMED))


def existing(db: Connection, project_id: str, ids: Collection[str]) -> set[str]:
    return {
        found
        for table in (documents, collected)
        for part in slices(ids)
        for found in db.scalars(select(table.c.id).where(with_ids(table, project_id, part)))
    }
