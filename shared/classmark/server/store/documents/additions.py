"""Works out what added documents and labels change: which are new, updated, repeated or refused."""

import collections
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Table, exists, select

from classmark.errors import Invalid, NotFound
from classmark.messages.validation import ValidDocument
from classmark.schemes import fold
from classmark.server.store.database import in_clause_slices
from classmark.server.store.documents import (
    categories,
    category_edits,
    contents,
    corpus,
    history,
    labellers,
    rename_log,
)
from classmark.server.store.documents.batch_writer import BatchWriter, Columns
from classmark.server.store.documents.collection import with_ids
from classmark.server.store.documents.label_notes import label_notes
from classmark.server.store.tables import collected, documents


class Entry(NamedTuple):
    """A valid document of a request. `labels` is None if it says nothing of labels."""

    position: int
    document: ValidDocument
    labels: list[str] | None


class Addition:
    """Works out what a request's entries change, one by one, and then saves that as a batch."""

    def __init__(
        self,
        db: Connection,
        project_id: str,
        entries: Sequence[Entry],
        prefer_added: bool,
        batch: BatchWriter,
    ) -> None:
        self._db, self._project_id, self._prefer_added = db, project_id, prefer_added
        self.batch = batch
        self._llm_batches = labellers.llm_batches(db, project_id)
        self.created = self.updated = self.unchanged = 0
        ids = {entry.document.id for entry in entries}
        given = collections.Counter(label for entry in entries for label in entry.labels or ())
        scheme = categories.load(db, project_id)
        resolved, self._refused_labels = scheme.resolve_all(given)
        spelled = category_edits.register(db, project_id, resolved.values())
        self._spelled = {text: spelled[label] for text, label in resolved.items()}
        self.label_notes = label_notes(scheme, given, self._spelled)
        self._renames = rename_log.RenameLog(db, project_id)
        stored = self._find(documents, ids, documents.c.current)
        self._current: dict[str, Columns] = {row.id: row._asdict() for row in stored}
        self._before = dict(self._current)
        without_content = {entry.document.id for entry in entries if not entry.document.has_content}
        self._only_collected = corpus.existing_ids(db, project_id, ids - self._current.keys())
        self._collected = {
            row.id: row for row in self._find(collected, without_content | self._only_collected)
        }
        self._rows: dict[str, Columns] = {}  # this batch's, by id
        self._contents: dict[str, dict[str, Any]] = {}  # by hash
        self._confirmed: set[str] = set()
        self._sent_again: set[str] = set()
        self._lost_labels: list[str] = []
        self._relabelled: dict[str, str] = {}  # id to the batch that gave the labels before

    def apply(self, entry: Entry, seen_batches: Collection[str] = ()) -> None:
        """Work out what one entry changes, without writing it.

        Raise `Invalid` if a label is refused, and `NotFound` if the entry has no content and none is kept
        under its id. If `seen_batches` is not empty, also raise `Invalid` if the entry would replace a
        person's labels and the document's current batch is not among them.
        """
        for label in entry.labels or ():
            if error := self._refused_labels.get(label):
                raise Invalid(error.code, error.detail)
        document = entry.document
        before, own = self._current.get(document.id), self._rows.get(document.id)
        row, answer = self._with_content(document, before)
        labels = entry.labels and [self._spelled[label] for label in entry.labels]
        row |= self.batch.labelling(labels)
        if labels and answer is not None and self.batch.id not in self._llm_batches:
            row["confirms"] = answer in labels
        if labels is None and before and before["hash"] == row["hash"]:  # labels never pass to new content
            row |= history.labelling(before) | {"gave_labels": bool(own and own["gave_labels"])}

        if before and (replaced := self._replaced_labels(before, row)):
            if seen_batches and before["batch_id"] not in seen_batches:
                raise Invalid("disagreement", f"It has been labelled {replaced} since you read it.")
            self._relabelled[document.id] = before["origin"]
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

    def tally(self) -> collections.Counter[str]:
        """Count the documents under the names of `Tally`'s fields, by their state before and after."""
        tally = collections.Counter(map(self._outcome, self._rows))
        tally["repeats"] = self.created + self.updated + self.unchanged - len(self._rows)
        return tally

    def losses(self) -> dict[str, list[str]]:
        """Return the ids of the documents whose labels were lost or overruled, by the note to show."""
        theirs = labellers.of_other_keys(self._db, set(self._relabelled.values()), self.batch.id)
        overruled = [document_id for document_id, origin in self._relabelled.items() if origin in theirs]
        return {
            "Documents that came with new content and no labels have lost their labels": self._lost_labels,
            "Documents that someone else had labelled differently now have your labels": overruled,
        }

    def save(self) -> None:
        rows = list(self._rows.values())
        contents.store(self._db, self._project_id, (self._contents.get(row["hash"]) for row in rows))
        self.batch.write(self._db, rows)
        own_or_current = documents.c.current | (documents.c.batch_id == self.batch.id)
        self.batch.update(self._db, self._confirmed, own_or_current, checked=True)
        # Content that is sent again is once more the last seen under its id.
        collected_since = exists().where(
            collected.c.id_hash == documents.c.id_hash, collected.c.time > documents.c.time
        )
        outdated = documents.c.current & (documents.c.reused | collected_since)
        self.batch.update(self._db, self._sent_again, outdated, time=self.batch.time, reused=False)
        history.drop_old_repeats(self._db, self._project_id, (row["id"] for row in rows if row["repeat"]))

    def _outcome(self, document_id: str) -> str:
        now, before = self._current[document_id], self._before.get(document_id)
        if before:
            if self._state(now) == self._state(before):
                return "unchanged"
        elif job := self._collected.get(document_id):
            before = _content_of(job)
        else:
            return "new"
        return "updated" if now["hash"] == before["hash"] else "replaced"

    def _replaced_labels(self, before: Columns, row: Columns) -> str:
        """Return a person's labels in `before`, quoted for a message, if `row` changes them; else ""."""
        if not before["labelled"] or before["hash"] != row["hash"] or before["origin"] in self._llm_batches:
            return ""
        old, new = (self._renames.apply(one["labels"], one["last_rename"]) for one in (before, row))
        return "" if old == new else ", ".join(map(repr, rename_log.unpack(old)))

    def _with_content(self, document: ValidDocument, before: Columns | None) -> tuple[Columns, str | None]:
        """Return the document's new row without its label columns, and the label that a job predicted for it.

        A document without content takes the content last seen under its id, added or collected. The predicted
        label is None unless that content was collected from a job.
        """
        if document.has_content:
            content = contents.of_document(document)
            self._contents[content["hash"]] = content
            return self.batch.row(document.id, content["hash"], document.date, document.metadata), None
        job = self._collected.get(document.id)
        is_settled = before is not None and (self._prefer_added or document.id in self._sent_again)
        if job and not is_settled and (before is None or job.time >= before["time"]):
            content = _content_of(job)
            self._contents[content["hash"]] = content
            answer = job.label and self._renames.since_time(job.time).get(fold(job.label), job.label)
            return self.batch.row(document.id, content["hash"], job.date, job.metadata), answer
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
        """Return the values that decide whether a row has changed.

        They include whether the LLM gave the labels, so a person who sends the LLM's label again becomes its
        author.
        """
        labels = self._renames.apply(row["labels"], row["last_rename"])
        return row["hash"], labels, row["date"], row["metadata"], row["origin"] in self._llm_batches

    def _find(
        self, table: Table, ids: Iterable[str], *conditions: ColumnElement[bool]
    ) -> list[Row[*tuple[Any, ...]]]:
        queries = (
            select(table).where(with_ids(table, self._project_id, part)) for part in in_clause_slices(ids)
        )
        return [row for query in queries for row in self._db.execute(query.where(*conditions))]


def _content_of(job: Row[*tuple[Any, ...]]) -> dict[str, Any]:
    """Return a collected document's content, under the hash of what was sent."""
    content = contents.of_extracted(job)
    return content | {"hash": job.hash or content["hash"]}
