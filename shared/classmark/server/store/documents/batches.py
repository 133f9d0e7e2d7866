"""Batches, the groups in which documents are added or relabelled. `removal` undoes one."""

import itertools
import secrets
import time
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from msgspec import Raw
from sqlalchemy import ColumnElement, Connection, Engine, Row, Table, exists, func, insert, select, update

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
from classmark.server.store.short_writes import write_in_steps
from classmark.server.store.tables import batches, collected, documents, renames

Columns = dict[str, Any]  # of a row of `documents`


class Entry(NamedTuple):
    """A valid document of a request. `labels` is None if it says nothing of labels."""

    position: int
    document: Clean
    labels: list[str] | None


def read(raws: Sequence[bytes | Raw]) -> tuple[list[Entry], list[Refusal]]:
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
) -> Added:
    """Store documents and labels as one batch.

    Labels without content go to the content last seen under their id. With `prefer_added` they go to the
    added document of that id, if there is one, whatever jobs have sent since.
    """
    projects.lock(db, project_id)
    addition = _Addition(db, project_id, entries, prefer_added)
    refused = list(errors)
    for entry in entries:
        try:
            addition.apply(entry)
        except NotFound as error:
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


def rename(db: Connection, project_id: str, renaming: dict[str, str]) -> Added:
    """Rename or merge categories, from old label to new, as a batch that can be undone like any other."""
    label_sets = categories.label_sets(db, project_id)  # this reads every document, so it precedes the lock
    projects.lock(db, project_id)
    known = categories.spellings(db, project_id)
    if unknown := [old for old in renaming if categories.fold(old) not in known]:
        raise NotFound("unknown_category", f"No document has the label {unknown[0]!r}.")
    wanted = {categories.fold(old): validation.tidy_label(new) for old, new in renaming.items()}
    categories.forget(db, project_id, wanted)
    spelled = categories.register(db, project_id, wanted.values())
    target = {old: spelled[new] for old, new in wanted.items()}
    renamed = sum(n for labels, n in label_sets.items() if categories.respelled(labels, target) != labels)
    batch = _NewBatch(db, project_id)
    logged = {known[old]: new for old, new in target.items()}
    db.execute(
        insert(renames).values(project_id=project_id, batch_id=batch.id, labels=logged, documents=renamed)
    )
    projects.mark_changed(db, project_id)
    return Added(batch=batch.id, created=0, updated=renamed, unchanged=0, errors=[])


def copy(db: Connection, project_id: str, labelled: Iterable[tuple[Stored, str]]) -> Added:
    """Add documents of another project, as they were extracted, each under one label."""
    copies = [
        (stored, contents.of_extracted(stored), validation.tidy_label(label)) for stored, label in labelled
    ]
    projects.lock(db, project_id)
    spelled = categories.register(db, project_id, (label for _, _, label in copies))
    contents.store(db, project_id, (content for _, content, _ in copies))
    batch = _NewBatch(db, project_id)
    rows = [
        batch.row(stored.id, content["hash"], stored.date, None) | batch.labelling([spelled[label]])
        for stored, content, label in copies
    ]
    batch.write(db, rows)
    return Added(batch=batch.id, created=len(rows), updated=0, unchanged=0, errors=[])


def add_copies(engine: Engine, project_id: str, labelled: Iterable[tuple[Stored, str]]) -> Added:
    """Fill a new project with another's documents, as they were extracted, each under one label.

    They make one batch, which is written in several transactions.
    """
    remaining = iter(labelled)
    with engine.begin() as db:
        batch = _NewBatch(db, project_id)

    def add_some(db: Connection, most: int) -> int:
        copies = [
            (stored, contents.of_extracted(stored), validation.tidy_label(label))
            for stored, label in itertools.islice(remaining, most)
        ]
        projects.lock(db, project_id)
        spelled = categories.register(db, project_id, (label for _, _, label in copies))
        contents.store(db, project_id, (content for _, content, _ in copies))
        rows = [
            batch.row(stored.id, content["hash"], stored.date, None) | batch.labelling([spelled[label]])
            for stored, content, label in copies
        ]
        batch.write(db, rows)
        return len(rows)

    return Added(batch=batch.id, created=write_in_steps(engine, add_some), updated=0, unchanged=0, errors=[])


def listing(db: Connection, project_id: str) -> list[Batch]:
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
            time=moment(row.time),
            documents=row.total - row.repeated,
            suspect=row.suspect,
            repeated=row.repeated,
        )
        for row in db.execute(query.order_by(batches.c.time.desc()).limit(1000))
    ]


def suspects(db: Connection, project_id: str) -> list[str]:
    """List the batches that the gate suspects of making a model worse."""
    return list(db.scalars(select(batches.c.id).where(batches.c.project_id == project_id, batches.c.suspect)))


def mark_suspect(db: Connection, project_id: str, ids: Iterable[str], suspect: bool) -> None:
    """Mark or clear suspect batches. Scheduled trainings leave them out, so a change makes one due."""
    others = (batches.c.project_id == project_id) & (batches.c.suspect != suspect)
    for part in slices(ids):
        if db.execute(update(batches).where(others, batches.c.id.in_(part)).values(suspect=suspect)).rowcount:
            projects.mark_changed(db, project_id)


class _NewBatch:
    """Records a batch, and builds and writes its rows of `documents`. The caller locks the project."""

    def __init__(self, db: Connection, project_id: str) -> None:
        self._project_id = project_id
        self.id, self.time = secrets.token_hex(8), time.time()
        self._last_rename = categories.last_rename(db, project_id)
        db.execute(insert(batches).values(id=self.id, project_id=project_id, time=self.time))

    def row(self, document_id: str, content_hash: str, date: float | None, metadata: bytes | None) -> Columns:
        """Return a current row, but for its labels."""
        return {
            "project_id": self._project_id,
            "id": document_id,
            "id_hash": id_hash(self._project_id, document_id),
            "batch_id": self.id,
            "current": True,
            "repeat": False,
            "reused": False,
            "hash": content_hash,
            "time": self.time,
            "date": date,
            "metadata": metadata,
        }

    def labelling(self, labels: Sequence[str] | None) -> Columns:
        """Return the columns for labels that this batch gives, or for a document that has none."""
        return {
            "labels": categories.pack(labels or ()),
            "labelled": bool(labels),
            "gave_labels": labels is not None,
            "last_rename": self._last_rename,
            "origin": self.id,
            "checked": False,
            "confirms": None,
            "judged": self.time,
        }

    def write(self, db: Connection, rows: Sequence[Columns]) -> None:
        if changed := [row["id"] for row in rows if row["current"]]:
            self.update(db, changed, documents.c.current, current=False)
            projects.mark_changed(db, self._project_id)
        if rows:
            db.execute(insert(documents), rows)

    def update(
        self, db: Connection, ids: Iterable[str], *conditions: ColumnElement[bool], **values: Any
    ) -> None:
        """Change the earlier rows of these documents."""
        for part in slices(ids):
            mine = with_ids(documents, self._project_id, part)
            db.execute(update(documents).where(mine, *conditions).values(values))


class _Addition:
    """Works out what a request's entries change, one by one, and then saves that as a batch."""

    def __init__(self, db: Connection, project_id: str, entries: Sequence[Entry], prefer_added: bool) -> None:
        self._db, self._project_id, self._prefer_added = db, project_id, prefer_added
        self.batch = _NewBatch(db, project_id)
        self.created = self.updated = self.unchanged = 0
        ids = {entry.document.id for entry in entries}
        labels = (label for entry in entries for label in entry.labels or ())
        self._spelled = categories.register(db, project_id, labels)
        self._renames = categories.RenameLog(db, project_id)
        stored = self._find(documents, ids, documents.c.current)
        self._current: dict[str, Columns] = {row.id: row._asdict() for row in stored}
        without_content = {entry.document.id for entry in entries if not entry.document.has_content}
        self._collected = {row.id: row for row in self._find(collected, without_content)}
        self._only_collected = corpus.existing(db, project_id, ids - self._current.keys())
        self._rows: dict[str, Columns] = {}  # this batch's, by id
        self._contents: dict[str, dict[str, Any]] = {}  # by hash
        self._confirmed: set[str] = set()
        self._sent_again: set[str] = set()
        self._lost_labels: list[str] = []

    def apply(self, entry: Entry) -> None:
        """Take in one entry. Raise `NotFound` if its labels have no content to go to."""
        document = entry.document
        before, own = self._current.get(document.id), self._rows.get(document.id)
        row, answer = self._with_content(document, before)
        labels = entry.labels and [self._spelled[label] for label in entry.labels]
        row |= self.batch.labelling(labels)
        if labels and answer is not None:
            row["confirms"] = answer in labels
        if labels is None and before and before["hash"] == row["hash"]:  # labels never pass to new content
            row |= history.labelling(before) | {"gave_labels": bool(own and own["gave_labels"])}

        if before is None or self._state(row) != self._state(before):
            is_known = before is not None or document.id in self._only_collected
            self.created += not is_known
            self.updated += is_known
            if before and before["labelled"] and labels is None and before["hash"] != row["hash"]:
                self._lost_labels.append(document.id)
            self._current[document.id] = self._rows[document.id] = row
            return
        self.unchanged += 1
        (self._sent_again if document.has_content else self._confirmed).add(document.id)
        if own is None:
            as_stored = {name: before[name] for name in ("labels", "last_rename")}
            self._rows[document.id] = row | as_stored | {"current": False, "repeat": True}
        elif labels is not None and not own["gave_labels"]:
            own |= {"gave_labels": True, "origin": self.batch.id}

    def notes(self) -> list[str]:
        """Say what the user may not have meant."""
        if not self._lost_labels:
            return []
        return [
            "Documents that came with new content and no labels have lost their labels: "
            f"{len(self._lost_labels):,}, such as {self._lost_labels[0]!r}. Take out this batch to undo it."
        ]

    def save(self) -> None:
        rows = list(self._rows.values())
        contents.store(self._db, self._project_id, (self._contents.get(row["hash"]) for row in rows))
        self.batch.write(self._db, rows)
        self.batch.update(self._db, self._confirmed, checked=True)
        # Content that is sent again is once more the last seen under its id.
        collected_since = exists().where(
            collected.c.id_hash == documents.c.id_hash, collected.c.time > documents.c.time
        )
        outdated = documents.c.current & (documents.c.reused | collected_since)
        self.batch.update(self._db, self._sent_again, outdated, time=self.batch.time, reused=False)
        history.drop_old_repeats(self._db, self._project_id, (row["id"] for row in rows if row["repeat"]))

    def _with_content(self, document: Clean, before: Columns | None) -> tuple[Columns, str | None]:
        """Return the document's new row without labels, and the answer if the content is a job's."""
        if document.has_content:
            content = contents.of_document(document)
            self._contents[content["hash"]] = content
            return self.batch.row(document.id, content["hash"], document.date, document.metadata), None
        job = self._collected.get(document.id)
        is_settled = before is not None and (self._prefer_added or document.id in self._sent_again)
        if job and not is_settled and (before is None or job.time >= before["time"]):
            content = contents.of_extracted(job)
            content["hash"] = job.hash or content["hash"]
            self._contents[content["hash"]] = content
            return self.batch.row(document.id, content["hash"], job.date, job.metadata), job.label
        if before is None:
            raise NotFound(
                "unknown_document",
                f"No document has the id {document.id!r}. Send its `text` with the labels.",
            )
        if before["reused"] and not is_settled:
            raise NotFound(
                "unknown_document",
                f"The text that a job last sent as {document.id!r} is no longer kept, and the stored "
                "document of that id is another one. Send the `text` with the labels.",
            )
        row = self.batch.row(document.id, before["hash"], before["date"], before["metadata"])
        return row | {"time": before["time"], "reused": before["reused"]}, None

    def _state(self, row: Columns) -> tuple[Any, ...]:
        """Return what a user sees of a row."""
        labels = self._renames.apply(row["labels"], row["last_rename"])
        return row["hash"], labels, row["date"], row["metadata"]

    def _find(
        self, table: Table, ids: Iterable[str], *conditions: ColumnElement[bool]
    ) -> list[Row[*tuple[Any, ...]]]:
        queries = (select(table).where(with_ids(table, self._project_id, part)) for part in slices(ids))
        return [row for query in queries for row in self._db.execute(query.where(*conditions))]
