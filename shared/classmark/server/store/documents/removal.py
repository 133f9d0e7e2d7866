"""Removing added documents: a batch, the LLM's labels, one document with its history, or all of them."""

import functools
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, Engine, Row, delete, select

from classmark import limits
from classmark.errors import NotFound
from classmark.server.store import projects
from classmark.server.store.database import in_clause_slices
from classmark.server.store.documents import category_edits, contents, corpus, history, labellers, renaming
from classmark.server.store.documents.collection import with_ids
from classmark.server.store.llm import endpoints
from classmark.server.store.short_writes import let_others_write, write_in_steps
from classmark.server.store.tables import batches, collected, documents, feed_entries, llm_questions
from classmark.server.store.tables import contents as content_rows
from classmark.server.store.training import analyses, taken_out


def take_out(db: Connection, project_id: str, batch: str) -> int:
    """Undo a batch: remove what it added and restore what it changed. Return the number of documents.

    A document that a later batch sent again unchanged stays, now in that batch, and is not counted.
    """
    project = projects.lock(db, project_id)
    if not db.execute(delete(batches).filter_by(project_id=project_id, id=batch)).rowcount:
        raise NotFound("unknown_batch", f"The project has no batch {batch!r}.")
    renamed = renaming.undo(db, project_id, batch)
    # Revision 0001 stored a rename as rows, which name the batch that gave the labels as their origin.
    gave_labels = (documents.c.origin == batch) & documents.c.gave_labels
    undone = _undo_rows(db, project, batch, (documents.c.batch_id == batch) | gave_labels)
    category_edits.refresh(db, project_id)
    return renamed + undone


def take_out_in_steps(engine: Engine, project_id: str, batch: str) -> int:
    """Undo a batch as `take_out` does, but with at most `REQUEST_DOCUMENTS` rows in each transaction.

    If it is interrupted, the remaining rows are still in the batch.
    """
    in_batch, undone = documents.c.batch_id == batch, 0
    first_beyond = select(documents.c.seq).where(in_batch, documents.c.project_id == project_id)
    first_beyond = first_beyond.order_by(documents.c.seq).offset(limits.REQUEST_DOCUMENTS).limit(1)
    while True:
        with engine.begin() as db:
            if (end := db.scalar(first_beyond)) is None:
                return undone + take_out(db, project_id, batch)
            undone += _undo_rows(db, projects.lock(db, project_id), batch, in_batch & (documents.c.seq < end))
        let_others_write(engine)


def take_out_llm_labels(db: Connection, project_id: str) -> int:
    """Undo the LLM's batches and drop its pending answers. Return how many documents had its labels."""
    projects.lock(db, project_id)
    standing = endpoints.describe(db, project_id).labels
    for batch in labellers.llm_batches(db, project_id):
        take_out(db, project_id, batch)
    db.execute(delete(llm_questions).filter_by(project_id=project_id))
    endpoints.set_columns(db, project_id, exhausted=False)
    return standing


def erase(db: Connection, project_id: str, document_id: str, *, missing_ok: bool = False) -> int:
    """Remove a document with its history, and the copy that was collected from a job."""
    projects.lock(db, project_id)
    copies = db.execute(delete(collected).where(with_ids(collected, project_id, [document_id]))).rowcount
    deleted = _delete_rows(db, project_id, documents.c.id == document_id)
    if not (deleted or copies or missing_ok):
        raise NotFound("unknown_document", f"No document has the id {document_id!r}.")
    if any(row.labels != "[]" for row in deleted):
        category_edits.refresh(db, project_id)
    analyses.discard_results(db, project_id, [document_id])
    return 1


def empty_project(engine: Engine, project_id: str) -> None:
    """Delete the bulk of a project that is about to be deleted, without holding SQLite's lock for long."""

    def delete_some(key: Column[Any], db: Connection, most: int) -> int:
        mine = key.table.c.project_id == project_id
        some = key.in_(select(key).where(mine).limit(most).correlate(None))
        # A content's key is its project and hash. With the project beside a `seq`, SQLite would scan it.
        return db.execute(
            delete(key.table).where(some & mine if key.table is content_rows else some)
        ).rowcount

    if engine.dialect.name == "sqlite":
        for key in (documents.c.seq, content_rows.c.hash, collected.c.seq, feed_entries.c.seq):
            write_in_steps(engine, functools.partial(delete_some, key))


def _undo_rows(
    db: Connection, project: projects.ProjectRecord, batch: str, which: ColumnElement[bool]
) -> int:
    """Delete rows of a batch and restore what they changed. Return the number of documents."""
    project_id = project.id
    deleted = _delete_rows(db, project_id, which)
    deleted = [*deleted, *_delete_llm_labels_on(db, project_id, deleted)]
    history.forget_confirmations(db, project_id, {row.id for row in deleted if row.repeat and row.checked})
    current = history.replay(db, project_id, {row.id for row in deleted})

    undone = [row for row in deleted if not row.repeat]
    ids = {row.id for row in undone}
    replaced = {row.id for row in undone if row.id in current and current[row.id]["hash"] != row.hash}
    analyses.discard_results(db, project_id, replaced | (ids - corpus.existing_ids(db, project_id, ids)))
    taken_over = {
        row.id
        for row in undone
        if (now := current.get(row.id))
        and now["seq"] > row.seq
        and (now["hash"], now["labels"]) == (row.hash, row.labels)
    }
    taken_out.record(db, project_id, batch, _lost_spans(project, undone, current))
    return len(ids - taken_over)


def _lost_spans(
    project: projects.ProjectRecord,
    undone: Sequence[Row[*tuple[Any, ...]]],
    current: dict[str, dict[str, Any]],
) -> list[tuple[int, int | None]]:
    """Return a span for each undone row whose training example is no longer in the project.

    A span is the row's `seq` and that of the newer row which is current now, or None. See `taken_out.record`.
    """
    spans = []
    for row in undone:
        now = current.get(row.id, {"seq": 0, "hash": None, "labels": "[]"})
        is_lost = now["hash"] != row.hash
        if project.capabilities.uses_labels:
            is_lost = row.labels != "[]" and (is_lost or now["labels"] != row.labels)
        if is_lost:
            spans.append((row.seq, now["seq"] if now["seq"] > row.seq else None))
    return spans


def _delete_llm_labels_on(
    db: Connection, project_id: str, deleted: Sequence[Row[*tuple[Any, ...]]]
) -> list[Row[*tuple[Any, ...]]]:
    """Delete the LLM's labels of content that was taken out, which would otherwise keep it in the project."""
    return [
        row
        for part in in_clause_slices(labellers.orphaned_llm_rows(db, project_id, deleted))
        for row in _delete_rows(db, project_id, documents.c.seq.in_(part))
    ]


def _delete_rows(
    db: Connection, project_id: str, which: ColumnElement[bool]
) -> Sequence[Row[*tuple[Any, ...]]]:
    """Delete and return rows of `documents`. Contents that nothing else refers to go too."""
    deletion = delete(documents).where(documents.c.project_id == project_id, which)
    columns = documents.c["seq", "id", "hash", "labels", "repeat", "checked"]
    deleted = db.execute(deletion.returning(*columns)).all()
    contents.drop_unused(db, project_id, {row.hash for row in deleted})
    projects.mark_changed(db, project_id)
    return deleted
