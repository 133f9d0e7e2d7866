"""Reads a project's documents in bulk, for trainings, analyses, the review queue and similarity search."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, func, literal, null, select

from classmark.server.store.database import in_clause_slices
from classmark.server.store.documents import rename_log
from classmark.server.store.documents.collection import newest_time, with_ids
from classmark.server.store.documents.listing import ONLY_COLLECTED, WITH_CONTENT
from classmark.server.store.tables import collected, contents, documents

_STREAMED = {"yield_per": 1000}


class CorpusDocument(NamedTuple):
    """A document with its extracted text. `labels` is a JSON list, and `batch` the batch that gave them."""

    seq: int
    id: str
    labels: str
    batch: str | None
    date: float | None
    title: str
    url: str
    fields: str | None
    text: str
    metadata: bytes | None = None  # as JSON


class Extent(NamedTuple):
    """Which documents a training read, so that its version can be rebuilt.

    It is stored as a list, in this order.
    """

    without: Sequence[str] = ()  # the ids of the batches that it left out
    last_added: int | None = None  # the `seq` of the newest row of `documents`
    last_collected: float | None = None  # the arrival time of the newest collected document
    last_rename: int = 0  # a `seq` of `renames`


def extent(db: Connection, project_id: str, without: Sequence[str]) -> Extent:
    """Return the extent of all that the project holds now, less the batches `without`."""
    return Extent(
        without,
        _last_added(db, project_id),
        newest_time(db, project_id),
        rename_log.last_rename(db, project_id),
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
) -> Iterator[CorpusDocument]:
    """Iterate over the added documents whose text is ready, newest first.

    `after` and `until` are values of `documents.seq`: only rows after `after` are read, and each document is
    as it was at `until`. Labels have the names that they had after the rename `last_rename`. The batches in
    `without` are treated as if they had been undone.
    """
    mine = documents.c.project_id == project_id
    newest = select(func.max(documents.c.seq)).where(
        mine, ~documents.c.repeat, documents.c.origin.not_in(without)
    )
    only_current = not without  # which is quicker to find
    if until is not None and until < _last_added(db, project_id):
        newest, only_current = newest.where(documents.c.seq <= until), False
    query = (
        select(
            *documents.c["seq", "id", "labels", "origin", "date"],
            *contents.c["title", "url", "fields", "text"],
            *documents.c["metadata", "last_rename"],
        )
        .select_from(WITH_CONTENT)
        .where(mine, documents.c.seq > after, contents.c.state == "ready")
        .where(documents.c.current if only_current else documents.c.seq.in_(newest.group_by(documents.c.id)))
        .order_by(documents.c.seq.desc())
        .limit(most)
    )
    if labelled is not None:
        query = query.where(documents.c.labelled == labelled)
    renames = rename_log.RenameLog(db, project_id, last_rename)
    return (
        CorpusDocument(seq, document_id, renames.apply(labels, given_after), *rest)
        for seq, document_id, labels, *rest, given_after in db.execute(query, execution_options=_STREAMED)
    )


def collected_only(
    db: Connection, project_id: str, *, most: int | None = None, after: int = 0, until: float | None = None
) -> Iterator[CorpusDocument]:
    """Iterate over the documents that were collected from jobs and never added, newest first."""
    query = (
        select(
            *collected.c["seq", "id"],
            literal("[]"),
            null(),
            *collected.c["date", "title", "url", "fields", "text", "metadata"],
        )
        .where(collected.c.seq > after, collected.c.project_id == project_id, ONLY_COLLECTED)
        .order_by(collected.c.seq.desc())
        .limit(most)
    )
    if until is not None:
        query = query.where(collected.c.time <= until)
    return map(CorpusDocument._make, db.execute(query, execution_options=_STREAMED))


def existing_ids(db: Connection, project_id: str, ids: Collection[str]) -> set[str]:
    """Return those of the ids that belong to an added or a collected document."""
    return {
        found
        for table in (documents, collected)
        for part in in_clause_slices(ids)
        for found in db.scalars(select(table.c.id).where(with_ids(table, project_id, part)))
    }


def _last_added(db: Connection, project_id: str) -> int:
    last = select(func.max(documents.c.seq)).where(documents.c.project_id == project_id, documents.c.current)
    return db.scalar(last) or 0
