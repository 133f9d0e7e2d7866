"""A project's categories: their labels, spellings and sizes, and the log of their renames.

Labels that differ only in case or spacing are one category, spelled as it was first given.

A rename rewrites no document, so it takes the same short write in a project of any size, and undoing it
is deleting its row. A document's row keeps its labels as they were given, with `last_rename`, the newest
rename at that time. Only later renames apply to them.
"""

import bisect
import collections
import functools
import itertools
import unicodedata
from collections.abc import Callable, Iterable

import msgspec
from sqlalchemy import ColumnElement, Connection, delete, false, func, or_, select, true

from classmark.messages.validation import normalize_label
from classmark.server.store.database import in_clause_slices, upsert
from classmark.server.store.tables import categories, documents, renames


@functools.lru_cache(maxsize=4096)
def fold(label: str) -> str:
    """Return the form that all spellings of a label share."""
    return unicodedata.normalize("NFC", normalize_label(label).casefold())


def pack(labels: Iterable[str]) -> str:
    """Encode labels as they are stored: a sorted JSON list."""
    return msgspec.json.encode(sorted(set(labels))).decode()


def unpack(labels: str) -> list[str]:
    return msgspec.json.decode(labels, type=list[str])


def respelled(labels: str, spelled: dict[str, str]) -> str:
    """Replace each of the packed labels by what `spelled` has under its folded form."""
    return pack(spelled.get(fold(label), label) for label in unpack(labels))


class RenameLog:
    """A project's renames, oldest first. With `until`, only those up to that `seq`."""

    def __init__(self, db: Connection, project_id: str, until: int | None = None) -> None:
        query = select(renames).where(renames.c.project_id == project_id).order_by(renames.c.seq)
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
            mapping = self._mappings[bisect.bisect_right(self._seqs, last_rename)]
            self._applied[labels, last_rename] = respelled(labels, mapping)
        return self._applied[labels, last_rename]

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

        return self._given_as(self._old_names(), is_changed)

    def _old_names(self) -> set[str]:
        return {old for row in self._rows for old in row.labels}

    def _given_as(self, names: Iterable[str], matches: Callable[[str, int], bool]) -> ColumnElement[bool]:
        """A condition for the rows that were given a name in a period for which `matches` holds.

        Period n ends with rename n, and the last period is the present.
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


def spellings(db: Connection, project_id: str) -> dict[str, str]:
    """Map each category's folded label to its spelling."""
    known = select(categories.c.folded, categories.c.label).where(categories.c.project_id == project_id)
    return {folded: label for folded, label in db.execute(known)}  # noqa: C416 (a result is no mapping)


def register(db: Connection, project_id: str, labels: Iterable[str]) -> dict[str, str]:
    """Map each label to its category's spelling, and store new categories. The caller locks the project."""
    known = spellings(db, project_id)
    before = set(known)
    spelled = {label: known.setdefault(fold(label), label) for label in dict.fromkeys(labels)}
    respell(db, project_id, [known[folded] for folded in known.keys() - before])
    return spelled


def respell(db: Connection, project_id: str, labels: Iterable[str]) -> None:
    """Make each of these labels the spelling of its category."""
    if rows := [{"project_id": project_id, "folded": fold(label), "label": label} for label in labels]:
        new = upsert(db, categories)
        db.execute(
            new.on_conflict_do_update(
                index_elements=["project_id", "folded"], set_={"label": new.excluded.label}
            ),
            rows,
        )


def forget(db: Connection, project_id: str, folded: Iterable[str]) -> None:
    """Delete the categories that have these folded labels."""
    for part in in_clause_slices(folded):
        db.execute(
            delete(categories).where(categories.c.project_id == project_id, categories.c.folded.in_(part))
        )


def refresh(db: Connection, project_id: str) -> None:
    """After a removal, keep just the categories and spellings that documents still use."""
    used = _label_counts(db, project_id)
    forget(db, project_id, spellings(db, project_id).keys() - {fold(label) for label in used})
    respell(db, project_id, {fold(label): label for label, _ in reversed(used.most_common())}.values())


def sizes(db: Connection, project_id: str) -> collections.Counter[str]:
    """Count the documents of each category."""
    spelled, counts = spellings(db, project_id), collections.Counter[str]()
    for label, count in _label_counts(db, project_id).items():
        counts[spelled.get(fold(label), label)] += count
    return counts


def label_sets(db: Connection, project_id: str) -> collections.Counter[str]:
    """Count the documents that have each set of packed labels."""
    given = documents.c["labels", "last_rename"]
    groups = select(*given, func.count().label("size")).where(
        documents.c.project_id == project_id, documents.c.current
    )
    log, counts = RenameLog(db, project_id), collections.Counter[str]()
    for row in db.execute(groups.group_by(*given)):
        counts[log.apply(row.labels, row.last_rename)] += row.size
    return counts


def _label_counts(db: Connection, project_id: str) -> collections.Counter[str]:
    counts: collections.Counter[str] = collections.Counter()
    for labels, count in label_sets(db, project_id).items():
        counts.update(dict.fromkeys(unpack(labels), count))
    return counts


def _was_given(label: str) -> ColumnElement[bool]:
    """A condition for the rows whose stored labels hold this one."""
    quoted = msgspec.json.encode(label).decode()
    return or_(*(documents.c.labels.contains(before + quoted, autoescape=True) for before in "[,"))
