"""Adding documents by the batch, and taking them out again."""

import secrets
import time
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from msgspec import Raw
from sqlalchemy import ColumnElement, Connection, Row, delete, func, insert, select, update

from classmark.errors import Invalid, NotFound
from classmark.messages import validation
from classmark.messages.base import moment
from classmark.messages.documents import Added, Batch, Refusal
from classmark.messages.validation import Clean
from classmark.server.store import projects
from classmark.server.store.database import slices
from classmark.server.store.documents import categories, contents, corpus, history
from classmark.server.store.documents.collection import id_hash, with_ids
from classmark.server.store.documents.corpus import Stored
from classmark.server.store.tables import batches, collected, documents
from classmark.server.store.training import analyses

_NO_LABELS: dict[str, Any] = {"gave_labels": False}


class Statement(NamedTuple):
    """What a batch says of one document."""

    hash: str
    labels: str
    date: float | None
    metadata: bytes | None


class Change(NamedTuple):
    statement: Statement
    columns: dict[str, Any]  # of its row, where they are not those of fresh labels


class Entry(NamedTuple):
    index_: int
    document: Clean
    labels: list[str] | None


def read(raws: Sequence[bytes | Raw]) -> tuple[list[Entry], list[Refusal]]:
    """Parse before the transaction, so that the lock is held no longer than it must be."""
    entries, errors = [], []
    for index, raw in enumerate(raws):
        try:
            document = validation.parse(raw)
            labels = validation.labels_of(document)
            if not document.has_content and (labels is None or not document.id):
                raise validation.empty()
            entries.append(Entry(index, document, labels))
        except Invalid as error:
            errors.append(Refusal(index, error.code, error.detail))
    return entries, errors


def add(db: Connection, project_id: str, entries: Sequence[Entry], errors: Sequence[Refusal] = ()) -> Added:
    projects.lock(db, project_id)
    spelled = categories.register(
        db, project_id, (label for entry in entries for label in entry.labels or ())
    )
    stored = _rows(db, documents, project_id, (e.document.id for e in entries), documents.c.current)
    seen = _rows(db, collected, project_id, (e.document.id for e in entries if not e.document.has_content))
    brought = corpus.existing(db, project_id, {e.document.id for e in entries} - stored.keys())
    latest = {row.id: Statement(row.hash, row.labels, row.date, row.metadata) for row in stored.values()}
    changed: dict[str, Change] = {}
    checked = []
    new_contents: dict[str, dict[str, Any]] = {}
    refused, created, updated = list(errors), 0, 0

    for index, document, labels in entries:
        before, job_row = latest.get(document.id), seen.get(document.id)
        if job_row and before and (document.id in changed or job_row.time < stored[document.id].time):
            job_row = None  # the id has been given other content since
        if document.has_content:
            content = contents.of_document(document)
            now = Statement(content["hash"], "[]", document.date, document.metadata)
        elif job_row:
            content = contents.of_extracted(job_row)
            content["hash"] = job_row.hash or content["hash"]
            now = Statement(content["hash"], "[]", job_row.date, job_row.metadata)
        elif before:
            content, now = {}, before
        else:
            message = f"No document has the id {document.id!r}. Send its `text` with the labels."
            refused.append(Refusal(index, "unknown_document", message))
            continue
        columns = _NO_LABELS
        if labels is not None:
            now = now._replace(labels=categories.pack(spelled[label] for label in labels))
            columns = (
                {"confirms": job_row.label in categories.unpack(now.labels)} if job_row and labels else {}
            )
        elif before and before.hash == now.hash:  # old labels never pass to new content
            now = now._replace(labels=before.labels)
            earlier = changed.get(document.id)
            columns = earlier.columns if earlier else _NO_LABELS | history.past(stored[document.id]._mapping)
        if content:
            new_contents[now.hash] = content
        if now != before:
            known = before or document.id in brought
            created, updated = (created, updated + 1) if known else (created + 1, updated)
            latest[document.id] = now
            changed[document.id] = Change(now, columns)
        elif not document.has_content:
            checked.append(document.id)

    contents.store(
        db,
        project_id,
        (new_contents.get(latest[e.document.id].hash) for e in entries if e.document.id in latest),
    )
    _update(db, project_id, checked, checked=True)
    batch = _write(db, project_id, changed)
    unchanged = len(entries) + len(errors) - len(refused) - created - updated
    return Added(batch, created, updated, unchanged, sorted(refused, key=lambda refusal: refusal.index))


def rename(db: Connection, project_id: str, renaming: dict[str, str]) -> Added:
    """Relabel as one batch, so that it can be undone like any other."""
    projects.lock(db, project_id)
    known = categories.spellings(db, project_id)
    if unknown := [old for old in renaming if categories.fold(old) not in known]:
        raise NotFound("unknown_category", f"No document has the label {unknown[0]!r}.")
    wanted = {categories.fold(old): validation.tidy_label(new) for old, new in renaming.items()}
    categories.respell(db, project_id, [new for old, new in wanted.items() if categories.fold(new) == old])
    spelled = categories.register(db, project_id, wanted.values())
    target = {old: spelled[new] for old, new in wanted.items()}
    changes = {}
    for row in db.execute(select(documents).where(documents.c.project_id == project_id, documents.c.current)):
        labels = categories.respelled(row.labels, target)
        if labels != row.labels:
            kept = history.past(row._mapping) | {"time": row.time}
            changes[row.id] = Change(Statement(row.hash, labels, row.date, row.metadata), kept)
    batch = _write(db, project_id, changes)
    categories.refresh(db, project_id)
    return Added(batch, 0, len(changes), 0, [])


def copy(db: Connection, project_id: str, labelled: Iterable[tuple[Stored, str]]) -> Added:
    """Add documents of another project, as they were extracted, each under one label."""
    projects.lock(db, project_id)
    rows = [
        (stored, contents.of_extracted(stored), validation.tidy_label(label)) for stored, label in labelled
    ]
    spelled = categories.register(db, project_id, (label for _, _, label in rows))
    contents.store(db, project_id, (content for _, content, _ in rows))
    changes = {
        stored.id: Change(
            Statement(content["hash"], categories.pack([spelled[label]]), stored.date, None), {}
        )
        for stored, content, label in rows
    }
    return Added(_write(db, project_id, changes), len(changes), 0, 0, [])


def take_out(db: Connection, project_id: str, batch: str) -> int:
    """Remove what the batch added, and restore what it changed."""
    projects.lock(db, project_id)
    if not db.execute(
        delete(batches).where(batches.c.project_id == project_id, batches.c.id == batch)
    ).rowcount:
        raise NotFound("unknown_batch", f"The project has no batch {batch!r}.")
    renamed = (documents.c.origin == batch) & documents.c.gave_labels
    gone = _remove(db, project_id, (documents.c.batch_id == batch) | renamed)
    removed = {document_id for document_id, _ in gone}
    history.mend(db, project_id, removed)
    restored: dict[str, str] = {}
    for ids in slices(removed):
        newest = select(func.max(documents.c.seq)).where(
            documents.c.project_id == project_id, documents.c.id.in_(ids)
        )
        restore = update(documents).where(documents.c.seq.in_(newest.group_by(documents.c.id)))
        rows = db.execute(restore.values(current=True).returning(documents.c.id, documents.c.hash))
        restored |= {row.id: row.hash for row in rows}
    categories.refresh(db, project_id)
    replaced = any(restored.get(document_id, content) != content for document_id, content in gone)
    if replaced or removed - corpus.existing(db, project_id, removed):  # not when a label is merely undone
        analyses.forget_texts(db, project_id)
    return len(removed)


def erase(db: Connection, project_id: str, document_id: str) -> int:
    """Remove a document with its history, and the copy that a job brought."""
    projects.lock(db, project_id)
    copies = db.execute(delete(collected).where(with_ids(collected, project_id, [document_id]))).rowcount
    if not _remove(db, project_id, documents.c.id == document_id) and not copies:
        raise NotFound("unknown_document", f"No document has the id {document_id!r}.")
    categories.refresh(db, project_id)
    analyses.forget_texts(db, project_id)
    return 1


def listing(db: Connection, project_id: str) -> list[Batch]:
    size = select(func.count()).where(documents.c.batch_id == batches.c.id).scalar_subquery()
    newest = select(batches.c.id, batches.c.time, size, batches.c.suspect).where(
        batches.c.project_id == project_id
    )
    rows = db.execute(newest.order_by(batches.c.time.desc()).limit(1000))
    return [Batch(batch, moment(added), count, suspect) for batch, added, count, suspect in rows]


def suspects(db: Connection, project_id: str) -> list[str]:
    return list(db.scalars(select(batches.c.id).where(batches.c.project_id == project_id, batches.c.suspect)))


def mark_suspect(db: Connection, project_id: str, ids: Iterable[str], suspect: bool) -> None:
    """This changes what a scheduled training would use, so one becomes due."""
    others = (batches.c.project_id == project_id) & (batches.c.suspect != suspect)
    for part in slices(ids):
        if db.execute(update(batches).where(others, batches.c.id.in_(part)).values(suspect=suspect)).rowcount:
            projects.mark_changed(db, project_id)


def _rows(
    db: Connection, table: Any, project_id: str, ids: Iterable[str], *conditions: ColumnElement[bool]
) -> dict[str, Row[*tuple[Any, ...]]]:
    queries = (
        select(table).where(with_ids(table, project_id, part), *conditions) for part in slices(set(ids))
    )
    return {row.id: row for query in queries for row in db.execute(query)}


def _update(db: Connection, project_id: str, ids: Iterable[str], **values: Any) -> None:
    for part in slices(ids):
        db.execute(
            update(documents)
            .where(documents.c.project_id == project_id, documents.c.id.in_(part))
            .values(values)
        )


def _write(db: Connection, project_id: str, changes: dict[str, Change]) -> str:
    batch, now = secrets.token_hex(8), time.time()
    db.execute(insert(batches).values(id=batch, project_id=project_id, time=now))
    if changes:
        _update(db, project_id, changes, current=False)
        common = {"project_id": project_id, "batch_id": batch, "time": now, "current": True}
        common |= {"gave_labels": True, "origin": batch, "checked": False, "confirms": None, "judged": now}
        rows = [
            {"id": key, "id_hash": id_hash(project_id, key), "labelled": statement.labels != "[]"}
            | statement._asdict()
            | common
            | columns
            for key, (statement, columns) in changes.items()
        ]
        db.execute(insert(documents), rows)
        projects.mark_changed(db, project_id)
    return batch


def _remove(db: Connection, project_id: str, which: ColumnElement[bool]) -> set[tuple[str, str]]:
    """Delete statements, and the contents that nothing else refers to. Return their ids and hashes."""
    gone = db.execute(
        delete(documents)
        .where(documents.c.project_id == project_id, which)
        .returning(documents.c.id, documents.c.hash)
    ).all()
    contents.drop_unused(db, project_id, {row.hash for row in gone})
    projects.mark_changed(db, project_id)
    return {(row.id, row.hash) for row in gone}
