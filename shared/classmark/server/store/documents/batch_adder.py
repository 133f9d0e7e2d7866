"""Stores a request's entries as one batch, in as many transactions as it takes, and sums up what they did."""

import collections
from collections.abc import Collection, Sequence

from sqlalchemy import Connection, Engine

from classmark import limits
from classmark.errors import Invalid, NotFound
from classmark.messages.documents import Added, BatchKind, Refusal, Tally
from classmark.server.store import projects
from classmark.server.store.documents.additions import Addition, Entry
from classmark.server.store.documents.batch_writer import BatchWriter
from classmark.server.store.short_writes import let_others_write


class BatchAdder:
    """Adds entries to one batch. `errors` are those of the request's documents that failed validation."""

    def __init__(
        self,
        project_id: str,
        entries: Sequence[Entry],
        errors: Sequence[Refusal],
        prefer_added: bool,
        labelled_by: str | None,
        seen_batches: Collection[str],
        file: str | None = None,
    ) -> None:
        self._project_id, self._entries, self._refused = project_id, entries, list(errors)
        self._prefer_added, self._seen_batches = prefer_added, seen_batches
        self._origin = _kind(entries, file), labelled_by, file
        self._batch: BatchWriter | None = None
        self._by_entry, self._by_document = collections.Counter[str](), collections.Counter[str]()
        self._label_notes: list[str] = []
        self._losses: dict[str, list[str]] = collections.defaultdict(list)

    def add_in_steps(self, engine: Engine, *, dry_run: bool) -> Added:
        """Add all the entries, about `REQUEST_DOCUMENTS` in each transaction. A `dry_run` commits nothing."""
        for number, part in enumerate(_parts(self._entries)):
            if number:
                let_others_write(engine)
            with engine.connect() as db:
                self.add(db, part, dry_run=dry_run)
                if not dry_run:
                    db.commit()
        return self.result()

    def add(self, db: Connection, entries: Sequence[Entry], *, dry_run: bool = False) -> None:
        """Add some of the entries in one transaction. Entries that share an id must come in the same call.

        The caller must roll back a `dry_run`.
        """
        projects.lock(db, self._project_id)
        if self._batch:
            self._batch.resume(db)
        batch = self._batch or BatchWriter(db, self._project_id, *self._origin)
        addition = Addition(db, self._project_id, entries, self._prefer_added, batch)
        for entry in entries:
            try:
                addition.apply(entry, self._seen_batches)
            except (Invalid, NotFound) as error:
                self._refused.append(Refusal(entry.position, error.code, error.detail))
        if not dry_run:
            addition.save()
            self._batch = batch
        self._by_entry.update(
            created=addition.created, updated=addition.updated, unchanged=addition.unchanged
        )
        self._by_document.update(addition.tally())
        self._label_notes += addition.label_notes
        for what, ids in addition.losses().items():
            self._losses[what] += ids

    def result(self) -> Added:
        """Say what has been done. A dry run has no batch, so its id is empty."""
        losses = (
            f"{what}: {len(ids):,}, such as {ids[0]!r}. Take out this batch to undo it."
            for what, ids in self._losses.items()
            if ids
        )
        return Added(
            batch=self._batch.id if self._batch else "",
            created=self._by_entry["created"],
            updated=self._by_entry["updated"],
            unchanged=self._by_entry["unchanged"],
            errors=sorted(self._refused, key=lambda refusal: refusal.index),
            notes=[*dict.fromkeys(self._label_notes), *losses],
            tally=Tally(**self._by_document),
        )


def _kind(entries: Sequence[Entry], file: str | None) -> BatchKind:
    """Return "labels" for a batch of corrections, else "documents".

    Corrections are entries that all lack content, or a single entry with labels that is not from a file.
    """
    is_single = len(entries) == 1 and entries[0].labels is not None and not file
    has_content = any(entry.document.has_content for entry in entries)
    return "labels" if is_single or (entries and not has_content) else "documents"


def _parts(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Split the entries so that those with one id stay together, since a batch has one row for each id."""
    parts: list[list[Entry]] = [[]]
    part_of: dict[str, list[Entry]] = {}
    for entry in entries:
        if len(parts[-1]) >= limits.REQUEST_DOCUMENTS and entry.document.id not in part_of:
            parts.append([])
        part_of.setdefault(entry.document.id, parts[-1]).append(entry)
    return parts
