"""The log of a project's category renames, which gives stored labels their present names.

A rename only appends to this log, so it is a short write however many documents there are. Rows of
`documents` and `categories` keep their labels as they were given, along with `last_rename`, the `seq` of the
newest rename at that time. Later renames are applied when a row is read.
"""

import bisect
import itertools
from collections.abc import Callable, Iterable, Mapping

import msgspec
from sqlalchemy import ColumnElement, Connection, false, func, or_, select, true

from classmark.schemes import fold
from classmark.server.store.database import in_clause_slices
from classmark.server.store.tables import documents, renames

_MANY_NAMES = 1000


def pack(labels: Iterable[str]) -> str:
    """Encode labels as they are stored: a sorted JSON list."""
    return msgspec.json.encode(sorted(set(labels))).decode()


def unpack(labels: str) -> list[str]:
    return msgspec.json.decode(labels, type=list[str])


def respelled(labels: str, spelled: Mapping[str, str]) -> str:
    """Rename the labels in a JSON list. `spelled` maps folded old labels to new ones; others are kept."""
    return pack(spelled.get(fold(label), label) for label in unpack(labels))


class RenameLog:
    """A project's renames, oldest first. With `until`, only those up to that `seq`."""

    def __init__(self, db: Connection, project_id: str, until: int | None = None) -> None:
        query = select(renames).where(renames.c.project_id == project_id).order_by(renames.c.seq)
        self._db, self._project_id = db, project_id
        self._rows = db.execute(query if until is None else query.where(renames.c.seq <= until)).all()
        self._seqs = [row.seq for row in self._rows]
        self.last: int = max(self._seqs, default=0)
        # Item n maps a folded label to its present name, for labels given before rename n.
        self._mappings: list[dict[str, str]] = [{}]
        for row in reversed(self._rows):
            later = self._mappings[-1]
            own = {fold(old): later.get(fold(new), new) for old, new in row.labels.items()}
            self._mappings.append(later | own)
        self._mappings.reverse()
        self._applied: dict[tuple[str, int], str] = {}

    def apply(self, labels: str, last_rename: int) -> str:
        """Return a row's packed labels under their present names."""
        if last_rename >= self.last:
            return labels
        if (labels, last_rename) not in self._applied:
            self._applied[labels, last_rename] = respelled(labels, self.since(last_rename))
        return self._applied[labels, last_rename]

    def since(self, last_rename: int) -> Mapping[str, str]:
        """Map the folded labels that have changed since that rename to their present ones."""
        return self._mappings[bisect.bisect_right(self._seqs, last_rename)]

    def since_time(self, time: float) -> Mapping[str, str]:
        """Map the folded labels that have changed since a time to their present ones."""
        return self._mappings[bisect.bisect_left(self._rows, time, key=lambda row: row.time)]

    def successors(self) -> dict[str, str]:
        """Map each folded label that was renamed, and not undone, to its category's present label.

        If several categories have had the label in turn, the latest one counts.
        """
        return {
            fold(old): later.get(fold(new), new)
            for row, later in zip(self._rows, self._mappings[1:], strict=True)
            if row.batch_id
            for old, new in row.labels.items()
        }

    def has_label(self, label: str) -> ColumnElement[bool]:
        """A condition for the documents that have this label now, under whatever name it was given."""

        def is_label(name: str, period: int) -> bool:
            return fold(self._mappings[period].get(fold(name), name)) == fold(label)

        return self._given_as({label} | self._old_names(), is_label)

    def changed_by(self, batch: str) -> ColumnElement[bool]:
        """A condition for the documents that this batch renamed. It is false for any other kind of batch."""
        position = next((at for at, row in enumerate(self._rows) if row.batch_id == batch), None)
        if position is None:
            return false()
        steps = [{fold(old): fold(new) for old, new in row.labels.items()} for row in self._rows]

        def is_changed(name: str, period: int) -> bool:
            folded = fold(name)
            for step in steps[period:position]:
                folded = step.get(folded, folded)
            return period <= position and folded in steps[position]

        names = self._old_names()
        if len(names) > _MANY_NAMES:  # a thesaurus's branch would make a longer condition than SQL allows
            stored = select(documents.c.labels).where(documents.c.project_id == self._project_id).distinct()
            names &= {label for labels in self._db.scalars(stored) for label in unpack(labels)}
        return self._given_as(names, is_changed)

    def _old_names(self) -> set[str]:
        return {old for row in self._rows for old in row.labels}

    def _given_as(self, names: Iterable[str], matches: Callable[[str, int], bool]) -> ColumnElement[bool]:
        """Build a condition for the rows of `documents` that were stored with one of `names` as a label.

        `matches(name, period)` decides whether a name counts for the rows labelled in that period. Period n
        is the time between renames n - 1 and n, counted from 0, and the last period is the present.
        """
        starts = [0, *self._seqs, 2**62]
        conditions = []
        for name in sorted(names):
            matching = [matches(name, period) for period in range(len(self._mappings))]
            for matched, run in itertools.groupby(range(len(matching)), matching.__getitem__):
                if matched:
                    periods = list(run)
                    within = documents.c.last_rename.between(starts[periods[0]], starts[periods[-1] + 1] - 1)
                    conditions.append(within & _was_given(name))
        # SQLite nests a chain of ORs, and refuses an expression that is 1,000 levels deep.
        return or_(false(), *(or_(*part).is_(true()) for part in in_clause_slices(conditions, 100)))


def last_rename(db: Connection, project_id: str) -> int:
    """Return the `seq` of the project's newest rename, or 0."""
    return db.scalar(select(func.max(renames.c.seq)).where(renames.c.project_id == project_id)) or 0


def _was_given(label: str) -> ColumnElement[bool]:
    """A condition for the rows whose stored labels hold this one."""
    quoted = msgspec.json.encode(label).decode()
    return or_(*(documents.c.labels.contains(before + quoted, autoescape=True) for before in "[,"))
