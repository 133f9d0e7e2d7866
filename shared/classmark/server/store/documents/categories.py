"""Reads a project's categories: their scheme, their sizes, and the log of their renames.

Labels that differ only in case or spacing are one category, spelled as it was first given.

A rename rewrites no document and no category, so it is a short write however many documents there are.
A row of either keeps its labels as they were given, with `last_rename`, the newest rename at that time.
Only later renames apply to them. Merged categories keep their rows, which part again if the merge is undone.
"""

import bisect
import collections
import functools
import itertools
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import msgspec
from cachetools import LRUCache
from sqlalchemy import ColumnElement, Connection, exists, false, func, or_, select, true

from classmark import limits, schemes
from classmark.errors import NotFound
from classmark.messages.categories import Categories, Category, CategoryFilter, SchemeCategory
from classmark.schemes import fold as fold
from classmark.server.store.database import in_clause_slices
from classmark.server.store.tables import categories, documents, projects, renames

_MANY_NAMES = 1000
_CACHED_CATEGORIES = 2 * limits.SCHEME_CATEGORIES


def pack(labels: Iterable[str]) -> str:
    """Encode labels as they are stored: a sorted JSON list."""
    return msgspec.json.encode(sorted(set(labels))).decode()


def unpack(labels: str) -> list[str]:
    return msgspec.json.decode(labels, type=list[str])


def respelled(labels: str, spelled: Mapping[str, str]) -> str:
    """Replace each of the packed labels by what `spelled` has under its folded form."""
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
        """Map each folded label that a batch has renamed to the present label of its last holder."""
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


class CategoryRow(NamedTuple):
    """A row of the table `categories`."""

    seq: int
    label: str
    last_rename: int
    id: str | None
    description: str
    aliases: str
    declared: bool
    in_setting: bool
    merged_by: str | None


class StoredScheme(schemes.Scheme):
    """A project's scheme, with the rows that make up each category.

    `rows` has them by the present folded label. A category's own row comes before those merged into it.
    """

    def __init__(self, rows: Iterable[CategoryRow], log: RenameLog, closed: bool) -> None:
        self.rows: dict[str, list[CategoryRow]] = {}
        self.last_rename = log.last
        self.ranking: tuple[int | None, list[_Ranked]] = -1, []  # kept by `page`, with the project's revision
        labels: dict[str, str] = {}
        former = log.successors()
        for row in sorted(rows, key=lambda row: (row.merged_by is not None, row.seq)):
            label = log.since(row.last_rename).get(fold(row.label), row.label)
            label = labels.setdefault(fold(label), label)
            self.rows.setdefault(fold(label), []).append(row)
            if row.merged_by and row.id:
                former[fold(row.id)] = label
        super().__init__(
            (_combine(labels[folded], group) for folded, group in self.rows.items()),
            closed,
            {old: labels[fold(new)] for old, new in former.items() if fold(new) in labels},
        )

    def find(self, label: str) -> SchemeCategory:
        """Return the category that has this path, or raise `NotFound`."""
        if category := self.get(label):
            return category
        nearest = "".join(f" The nearest is {other!r}." for other in self.nearest(label)[:1])
        raise NotFound("unknown_category", f"The project has no category {label!r}.{nearest}")

    @functools.cached_property
    def declared_labels(self) -> set[str]:
        """The folded labels of the categories that a person has named as such, and of their parents."""
        return schemes.with_ancestors(
            folded for folded, rows in self.rows.items() if any(r.declared or r.in_setting for r in rows)
        )

    @functools.cached_property
    def search_texts(self) -> dict[str, str]:
        """Map each folded label to all that a search looks in: the label, the id and the aliases."""
        return {
            folded: fold(" ".join([category.label, category.id or "", *category.aliases]))
            for folded, category in zip(self.rows, self.categories, strict=True)
        }

    def setting(self) -> dict[str, str]:
        """Return the descriptions that belong to the `categories` setting, by present label."""
        return {
            category.label: category.description
            for category, rows in zip(self.categories, self.rows.values(), strict=True)
            if any(row.in_setting for row in rows)
        }


def join_descriptions(descriptions: Iterable[str]) -> str:
    """Return the description of a category that others were merged into."""
    return "; ".join(dict.fromkeys(filter(None, descriptions)))


def _combine(label: str, rows: list[CategoryRow]) -> SchemeCategory:
    return SchemeCategory(
        label=label,
        id=next((row.id for row in rows if row.id), None),
        description=join_descriptions(row.description for row in rows),
        aliases=list(dict.fromkeys(alias for row in rows for alias in unpack(row.aliases))),
    )


_schemes = LRUCache[str, tuple[str, StoredScheme]](
    _CACHED_CATEGORIES, lambda cached: min(len(cached[1].rows) + 100, _CACHED_CATEGORIES)
)
_schemes_lock = threading.Lock()


def load(db: Connection, project_id: str) -> StoredScheme:
    """Return the project's scheme. It is cached and shared, so it must not be changed."""
    state = select(projects.c.scheme_token, projects.c.scheme_closed).where(projects.c.id == project_id)
    token, closed = db.execute(state).first() or ("", False)
    with _schemes_lock:
        cached = _schemes.get(project_id)
    if cached and cached[0] == token:
        return cached[1]
    scheme = StoredScheme(_rows(db, project_id), RenameLog(db, project_id), closed)
    with _schemes_lock:
        _schemes[project_id] = token, scheme
    return scheme


def as_of(db: Connection, project_id: str, last_rename: int) -> StoredScheme:
    """Return the project's scheme with the labels that it had after that rename."""
    scheme = load(db, project_id)
    if last_rename >= scheme.last_rename:
        return scheme
    rows = [row for row in _rows(db, project_id) if row.last_rename <= last_rename]
    return StoredScheme(rows, RenameLog(db, project_id, last_rename), scheme.closed)


def _rows(db: Connection, project_id: str) -> Iterable[CategoryRow]:
    query = select(*categories.c[CategoryRow._fields]).where(categories.c.project_id == project_id)
    return map(CategoryRow._make, db.execute(query))


def spellings(db: Connection, project_id: str) -> dict[str, str]:
    """Map each category's folded label to its spelling."""
    return load(db, project_id).spellings()


def declared(db: Connection, project_id: str, last_rename: int | None = None) -> list[SchemeCategory]:
    """Return the categories that were imported, added or described, with their parents.

    With `last_rename` they have the labels that they had after that rename.
    """
    scheme = load(db, project_id) if last_rename is None else as_of(db, project_id, last_rename)
    return [category for category in scheme.categories if fold(category.label) in scheme.declared_labels]


def any_declared(db: Connection, project_id: str) -> bool:
    """Tell whether the project has categories that were imported, added or described."""
    mine = categories.c.project_id == project_id
    return bool(db.scalar(select(exists().where(mine, categories.c.declared | categories.c.in_setting))))


def relabelling(db: Connection, project_id: str, last_rename: int) -> schemes.Relabelling:
    """Return what has become of the labels of a model that was trained after that rename."""
    scheme, since = load(db, project_id), RenameLog(db, project_id).since(last_rename)
    present = {old: scheme.get(new) or SchemeCategory(new) for old, new in since.items()}
    merged = sum(len(scheme.rows.get(fold(new), ())) > 1 for new in since.values())
    return schemes.Relabelling(present, merged)


def in_use(db: Connection, project_id: str) -> list[Category]:
    """List the categories that are declared or have documents, with their parents, commonest first."""
    return [one.describe() for one in _rank(db, project_id, load(db, project_id))]


def page(db: Connection, project_id: str, wanted: CategoryFilter) -> Categories:
    """Return one page of the categories in use: the commonest first, then in the order of their coming.

    A search puts the closest names first.
    """
    scheme = load(db, project_id)
    revision = db.scalar(select(projects.c.revision).where(projects.c.id == project_id))
    ranked_at, ranked = scheme.ranking
    if ranked_at != revision:  # counting takes too long to repeat for each letter of a search
        ranked = _rank(db, project_id, scheme)
        scheme.ranking = revision, ranked
    if wanted.parent is not None:
        parent = fold(wanted.parent) or None
        ranked = [one for one in ranked if schemes.parent_of(one.folded) == parent]
    if phrase := fold(wanted.search):
        texts = scheme.search_texts
        for word in phrase.split():
            ranked = [one for one in ranked if word in texts[one.folded]]
        ranked = sorted(ranked, key=lambda one: one.position(phrase))
    start = 0
    if wanted.after:
        distance, size, seq = map(int, wanted.after.split("-"))
        start = bisect.bisect_right(ranked, (distance, -size, seq), key=lambda one: one.position(phrase))
    listed, has_more = ranked[start : start + wanted.limit], start + wanted.limit < len(ranked)
    return Categories(
        [one.describe() for one in listed],
        total=len(ranked),
        next="-".join(str(abs(part)) for part in listed[-1].position(phrase)) if has_more else None,
        closed=scheme.closed,
    )


class _Ranked(NamedTuple):
    """A category in use, with what decides its place in a listing."""

    folded: str
    category: SchemeCategory
    documents: int
    children: int
    seq: int

    def position(self, phrase: str) -> tuple[int, int, int]:
        return self._distance(phrase) if phrase else 0, -self.documents, self.seq

    def describe(self) -> Category:
        return Category(
            **msgspec.structs.asdict(self.category), documents=self.documents, children=self.children
        )

    def _distance(self, phrase: str) -> int:
        """Rank how a searched phrase fits: as the path, a name, its start, a word's start, a part, or not."""
        name, others = schemes.name_of(self.folded), [self.category.id or "", *self.category.aliases]
        fits = (
            phrase == self.folded,
            phrase in (name, *map(fold, others)),
            name.startswith(phrase),
            f" {phrase}" in name,
            phrase in name,
            True,
        )
        return fits.index(True)


def _rank(db: Connection, project_id: str, scheme: StoredScheme) -> list[_Ranked]:
    counts = collections.Counter[str]()
    for label, count in label_counts(db, project_id).items():
        counts[fold(label)] += count
    shown = (scheme.declared_labels | schemes.with_ancestors(counts)) & scheme.rows.keys()
    children = collections.Counter(map(schemes.parent_of, shown))
    ranked = (
        _Ranked(folded, category, counts.get(folded, 0), children.get(folded, 0), rows[0].seq)
        for (folded, rows), category in zip(scheme.rows.items(), scheme.categories, strict=True)
        if folded in shown
    )
    return sorted(ranked, key=lambda one: (-one.documents, one.seq))


def sizes(db: Connection, project_id: str) -> collections.Counter[str]:
    """Count the documents of each category."""
    scheme, counts = load(db, project_id), collections.Counter[str]()
    for label, count in label_counts(db, project_id).items():
        counts[category.label if (category := scheme.get(label)) else label] += count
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


def label_counts(db: Connection, project_id: str) -> collections.Counter[str]:
    """Count the documents that have each label, as they spell it."""
    counts: collections.Counter[str] = collections.Counter()
    for labels, count in label_sets(db, project_id).items():
        for label in unpack(labels):
            counts[label] += count
    return counts


def _was_given(label: str) -> ColumnElement[bool]:
    """A condition for the rows whose stored labels hold this one."""
    quoted = msgspec.json.encode(label).decode()
    return or_(*(documents.c.labels.contains(before + quoted, autoescape=True) for before in "[,"))
