"""Adding and listing batches, the groups in which documents are stored. `removal` undoes one."""

import itertools
from collections.abc import Collection, Iterable, Sequence

from msgspec import Raw
from sqlalchemy import Connection, Engine, case, func, or_, select, update

from classmark.errors import Invalid
from classmark.messages import validation
from classmark.messages.base import utc_datetime
from classmark.messages.documents import Added, Batch, BatchKind, Refusal, Tally
from classmark.server.store import projects
from classmark.server.store.database import in_clause_slices
from classmark.server.store.documents import category_edits, contents, rename_log
from classmark.server.store.documents.additions import Entry
from classmark.server.store.documents.batch_adder import BatchAdder
from classmark.server.store.documents.batch_writer import BatchWriter
from classmark.server.store.documents.corpus import CorpusDocument
from classmark.server.store.short_writes import write_in_steps
from classmark.server.store.tables import batches, documents, renames

LISTED = 1000
_RENAMES_LISTED = 10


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
    adder = BatchAdder(project_id, entries, errors, prefer_added, labelled_by, seen_batches)
    adder.add(db, entries)
    return adder.result()


def add_copies(engine: Engine, project_id: str, labelled: Iterable[tuple[CorpusDocument, str]]) -> Added:
    """Fill a new project with another's documents, as they were extracted, each under one label.

    They make one batch, which is written in several transactions.
    """
    remaining = iter(labelled)
    with engine.begin() as db:
        batch = BatchWriter(db, project_id, "clusters")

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

    new = write_in_steps(engine, add_some)
    return Added(batch=batch.id, created=new, updated=0, unchanged=0, errors=[], tally=Tally(new=new))


def list_batches(db: Connection, project_id: str) -> list[Batch]:
    """List the newest `LISTED` batches, newest first, plus older ones that many corrections would hide.

    Those are all the suspect batches, and the newest `LISTED` that are not corrections or that came from a
    file.
    """
    mine, newest_first = batches.c.project_id == project_id, batches.c.time.desc()
    newest = select(batches.c.id).where(mine).order_by(newest_first).limit(LISTED).correlate(None)
    uploads = newest.where(or_(batches.c.kind != "labels", batches.c.file.is_not(None)))
    rows = select(func.count()).where(documents.c.batch_id == batches.c.id)
    given = select(documents.c.labels).where(documents.c.batch_id == batches.c.id).limit(1)
    of_batch = (renames.c.project_id == project_id) & (renames.c.batch_id == batches.c.id)
    query = select(
        batches,
        renames.c.labels,
        func.coalesce(renames.c.documents, rows.scalar_subquery()).label("total"),
        case((batches.c.kind == "labels", given.scalar_subquery())).label("given"),
        rows.where(documents.c.repeat).scalar_subquery().label("repeated"),
    ).select_from(batches.outerjoin(renames, of_batch))
    query = query.where(mine, or_(batches.c.suspect, batches.c.id.in_(newest), batches.c.id.in_(uploads)))
    return [
        Batch(
            id=row.id,
            time=utc_datetime(row.time),
            documents=row.total - row.repeated,
            suspect=row.suspect,
            repeated=row.repeated,
            labelled_by=row.labelled_by,
            kind=row.kind or _likely_kind(row.total),
            file=row.file,
            labels=rename_log.unpack(row.given) if row.given and row.total == 1 else None,
            renamed=dict(itertools.islice((row.labels or {}).items(), _RENAMES_LISTED)),
        )
        for row in db.execute(query.order_by(newest_first))
    ]


def _likely_kind(size: int) -> BatchKind:
    """Guess the kind of a batch from revision 0001, which did not record it."""
    return "labels" if size == 1 else "documents"


def suspects(db: Connection, project_id: str) -> list[str]:
    """List the batches that the gate suspects of making a model worse."""
    return list(db.scalars(select(batches.c.id).where(batches.c.project_id == project_id, batches.c.suspect)))


def mark_suspect(db: Connection, project_id: str, ids: Iterable[str], suspect: bool) -> None:
    """Set or clear `suspect` on batches.

    Scheduled trainings leave out suspect batches, so a change here makes a new training due.
    """
    others = (batches.c.project_id == project_id) & (batches.c.suspect != suspect)
    for part in in_clause_slices(ids):
        if db.execute(update(batches).where(others, batches.c.id.in_(part)).values(suspect=suspect)).rowcount:
            projects.mark_changed(db, project_id)
