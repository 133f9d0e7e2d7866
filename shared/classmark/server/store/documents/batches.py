"""Adding and listing batches, the groups in which documents are stored. `removal` undoes one."""

import itertools
from collections.abc import Collection, Iterable, Sequence

from msgspec import Raw
from sqlalchemy import Connection, Engine, func, select, update

from classmark.errors import Invalid, NotFound
from classmark.messages import validation
from classmark.messages.base import utc_datetime
from classmark.messages.documents import Added, Batch, Refusal
from classmark.server.store import projects
from classmark.server.store.database import in_clause_slices
from classmark.server.store.documents import category_edits, contents
from classmark.server.store.documents.additions import Addition, Entry
from classmark.server.store.documents.batch_writer import BatchWriter
from classmark.server.store.documents.corpus import CorpusDocument
from classmark.server.store.short_writes import write_in_steps
from classmark.server.store.tables import batches, documents, renames


def parse_documents(raws: Sequence[bytes | Raw]) -> tuple[list[Entry], list[Refusal]]:
    """Parse a request's documents into valid entries and errors. This needs no transaction."""
    entries, errors = [], []
    for position, raw in enumerate(raws):
        try:
            document = validation.parse(raw)
            labels = validation.labels_of(document)
            if not document.has_content and (labels is None or not document.id):
                raise validation.empty()
            entries.append(Entry(position, document, labels))
        except Invalid as error:
            errors.append(Refusal(position, error.code, error.detail))
    return entries, errors


def add(
    db: Connection,
    project_id: str,
    entries: Sequence[Entry],
    errors: Sequence[Refusal] = (),
    *,
    prefer_added: bool = False,
    labelled_by: str | None = None,
    seen_batches: Collection[str] = (),
) -> Added:
    """Store documents and labels as one batch.

    Labels without content go to the content last seen under their id. With `prefer_added` they go to the
    added document of that id, if there is one, whatever jobs have sent since. With `seen_batches`, labels
    that people gave in other batches are not replaced.
    """
    projects.lock(db, project_id)
    addition = Addition(db, project_id, entries, prefer_added, labelled_by)
    refused = list(errors)
    for entry in entries:
        try:
            addition.apply(entry, seen_batches)
        except (Invalid, NotFound) as error:
            refused.append(Refusal(entry.position, error.code, error.detail))
    addition.save()
    return Added(
        batch=addition.batch.id,
        created=addition.created,
        updated=addition.updated,
        unchanged=addition.unchanged,
        errors=sorted(refused, key=lambda refusal: refusal.index),
        notes=addition.notes(),
    )


def add_copies(engine: Engine, project_id: str, labelled: Iterable[tuple[CorpusDocument, str]]) -> Added:
    """Fill a new project with another's documents, as they were extracted, each under one label.

    They make one batch, which is written in several transactions.
    """
    remaining = iter(labelled)
    with engine.begin() as db:
        batch = BatchWriter(db, project_id)

    def add_some(db: Connection, most: int) -> int:
        copies = [
            (stored, contents.of_extracted(stored), validation.normalize_label(label))
            for stored, label in itertools.islice(remaining, most)
        ]
        projects.lock(db, project_id)
        spelled = category_edits.register(db, project_id, (label for _, _, label in copies))
        contents.store(db, project_id, (content for _, content, _ in copies))
        rows = [
            batch.row(stored.id, content["hash"], stored.date, None) | batch.labelling([spelled[label]])
            for stored, content, label in copies
        ]
        batch.write(db, rows)
        return len(rows)

    return Added(batch=batch.id, created=write_in_steps(engine, add_some), updated=0, unchanged=0, errors=[])


def list_batches(db: Connection, project_id: str) -> list[Batch]:
    """List the newest 1,000 batches."""
    rows = select(func.count()).where(documents.c.batch_id == batches.c.id)
    renamed = select(renames.c.documents).where(
        renames.c.project_id == project_id, renames.c.batch_id == batches.c.id
    )
    query = select(
        batches,
        func.coalesce(renamed.scalar_subquery(), rows.scalar_subquery()).label("total"),
        rows.where(documents.c.repeat).scalar_subquery().label("repeated"),
    ).where(batches.c.project_id == project_id)
    return [
        Batch(
            id=row.id,
            time=utc_datetime(row.time),
            documents=row.total - row.repeated,
            suspect=row.suspect,
            repeated=row.repeated,
            labelled_by=row.labelled_by,
        )
        for row in db.execute(query.order_by(batches.c.time.desc()).limit(1000))
    ]


def suspects(db: Connection, project_id: str) -> list[str]:
    """List the batches that the gate suspects of making a model worse."""
    return list(db.scalars(select(batches.c.id).where(batches.c.project_id == project_id, batches.c.suspect)))


def mark_suspect(db: Connection, project_id: str, ids: Iterable[str], suspect: bool) -> None:
    """Mark or clear suspect batches. Scheduled trainings leave them out, so a change makes one due."""
    others = (batches.c.project_id == project_id) & (batches.c.suspect != suspect)
    for part in in_clause_slices(ids):
        if db.execute(update(batches).where(others, batches.c.id.in_(part)).values(suspect=suspect)).rowcount:
            projects.mark_changed(db, project_id)
