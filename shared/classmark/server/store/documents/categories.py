"""Reads a project's stored scheme of categories.

Labels that differ only in case or spacing are one category, spelled as it was first given. Merged categories
keep their own rows, so that a merge can be undone.
"""

import functools
import threading
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
from cachetools import LRUCache
from sqlalchemy import Connection, exists, select

from classmark import limits, schemes
from classmark.errors import NotFound
from classmark.messages.categories import Category, SchemeCategory
from classmark.schemes import fold as fold
from classmark.server.store.documents.rename_log import RenameLog, unpack
from classmark.server.store.tables import categories, projects

_CACHED_CATEGORIES = 2 * limits.SCHEME_CATEGORIES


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


class RankedCategory(NamedTuple):
    """A category in use, with what decides its place in a listing."""

    folded: str
    category: SchemeCategory
    documents: int
    children: int
    seq: int

    def position(self, phrase: str) -> tuple[int, int, int]:
        return self._distance(phrase) if phrase else 0, -self.documents, self.seq

    def describe(self, scheme: "StoredScheme") -> Category:
        return Category(
            **msgspec.structs.asdict(self.category),
            documents=self.documents,
            children=self.children,
            former=scheme.former_labels.get(self.category.label, []),
        )

    def _distance(self, phrase: str) -> int:
        """Rank how well a search phrase matches, from 0 (best) to 5.

        In order: the whole path; the name, id or an alias; the start of the name; the start of a word in it;
        any part of it; none of these.
        """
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


class StoredScheme(schemes.Scheme):
    """A project's scheme, with the rows that make up each category.

    `rows` has them by the present folded label. A category's own row comes before those merged into it.
    """

    def __init__(self, rows: Iterable[CategoryRow], log: RenameLog, closed: bool) -> None:
        self.rows: dict[str, list[CategoryRow]] = {}
        self.last_rename = log.last
        # `category_listing.page` keeps its order here, with the project's revision.
        self.ranking: tuple[int | None, list[RankedCategory]] = -1, []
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
        """The folded labels of the imported, added or described categories, and of their parents."""
        return schemes.with_ancestors(
            folded for folded, rows in self.rows.items() if any(r.declared or r.in_setting for r in rows)
        )

    @functools.cached_property
    def former_labels(self) -> dict[str, list[str]]:
        """Map a label to the folded labels and ids that it has replaced, unless they are in use again."""
        replaced: dict[str, list[str]] = {}
        for old, label in self._former.items():
            if not self.get(old):
                replaced.setdefault(label, []).append(old)
        return replaced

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
    """Return the project's scheme as it was just after the rename whose `seq` is `last_rename`."""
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
    """Return the renames and merges after `last_rename`, the newest rename when a model was trained."""
    scheme, since = load(db, project_id), RenameLog(db, project_id).since(last_rename)
    present = {old: scheme.get(new) or SchemeCategory(new) for old, new in since.items()}
    merged = sum(len(scheme.rows.get(fold(new), ())) > 1 for new in since.values())
    return schemes.Relabelling(present, merged)
