"""Decides which stored documents match a listing's filter.

A filter has three parts, the cheapest first: conditions that an index holds the columns of, conditions
for which the database reads the row, and checks in Python.
"""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, Row, Table, func, or_, select, true

from classmark import schemes
from classmark.errors import Invalid
from classmark.messages.documents import DocumentFilter, Prediction
from classmark.schemes import fold
from classmark.server.store import stories
from classmark.server.store.documents import categories, rename_log
from classmark.server.store.documents.collection import bits_of
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.tables import collected, renames

Condition = ColumnElement[bool]
AnyRow = Row[*tuple[Any, ...]]

ANSWER_COLUMNS = (
    *collected.c["label", "score", "sure", "model", "story"],
    collected.c.labels.label("given"),
    collected.c.time.label("answered"),
)
_MAX_MASKS = 16  # testing more costs as much as reading the rows


class Filter:
    """A listing's filter, resolved against one project's categories, renames and stories."""

    def __init__(self, db: Connection, project: ProjectRecord, wanted: DocumentFilter) -> None:
        self.wanted, self.project_id = wanted, project.id
        self.renames = rename_log.RenameLog(db, project.id)
        self._db, self._capabilities = db, project.capabilities
        self._since, self._until = parse_time(wanted.since, "since"), parse_time(wanted.until, "until")
        self._answer = None
        if wanted.answer is not None:
            self._answer = fold(categories.load(db, project.id).resolve(wanted.answer) or wanted.answer)
        self.stories, self._best_labels = list[str](), set[str]()
        for cluster in wanted.cluster:
            if self._capabilities.tracks_stories and cluster.isdecimal() and len(cluster) < 10:
                self.stories.append(str(stories.current_id(db, project.id, int(cluster))))
            else:
                self._best_labels.add(fold(cluster))

    @property
    def needs_answer(self) -> bool:
        """Whether only documents that a job has answered can match."""
        return bool(self._answer is not None or self.wanted.status or self.wanted.cluster)

    @property
    def needs_added(self) -> bool:
        """Whether only documents that were added can match."""
        wanted = self.wanted
        labelled = wanted.labelled or wanted.disputed
        return labelled or {wanted.label, wanted.batch, wanted.labelled_by} != {None}

    @property
    def scans(self) -> bool:
        """Whether any number of rows may lie between two matches, so that a page needs a time limit."""
        return bool(self.wanted.search or self.wanted.metadata or self.needs_answer)

    def on_dates(self, table: Table) -> Iterator[Condition]:
        """Yield the conditions on a document's date, or its arrival if it has none."""
        when = func.coalesce(table.c.date, table.c.time)
        if self._since is not None:
            yield when >= self._since
        if self._until is not None:
            yield when < self._until

    def on_answers(self) -> Iterator[Condition]:
        """Yield the indexed conditions on jobs' answers. `accepts` drops their false positives."""
        if self.wanted.status:
            yield collected.c.sure == (self.wanted.status == "ok")
        if self.stories:  # in a subquery, or SQLite would walk the whole project to spare itself a sort
            members = select(collected.c.seq).filter_by(project_id=self.project_id)
            yield collected.c.seq.in_(members.where(collected.c.story.in_(self.stories)).correlate(None))
        if self._answer is not None:
            yield self._may_have_label({self._answer})
        if self._best_labels:
            yield self._may_have_label(self._best_labels)

    def on_words(self, id_table: Table, text_table: Table) -> Iterator[Condition]:
        """Yield a condition for each phrase: it is the document's id, or in its title, URL or text."""
        for phrase in filter(None, self.wanted.search):
            spellings = {phrase}
            if not phrase.isascii():  # SQLite ignores the case of ASCII letters only
                spellings |= {phrase.lower(), phrase.capitalize(), phrase.title(), phrase.upper()}
            found = (
                column.icontains(spelling, autoescape=True)
                for spelling in spellings
                for column in text_table.c["title", "url", "text"]
            )
            yield or_(id_table.c.id == phrase, *found)

    def accepts(self, row: AnyRow) -> bool:
        """Check the metadata and the answer of a row that has `metadata` and the `ANSWER_COLUMNS`."""
        if self.wanted.metadata and not _has_values(row.metadata, self.wanted.metadata):
            return False
        if self._answer is None and not self._best_labels:
            return True
        if (answer := self.prediction(row)) is None:
            return False
        if self._best_labels and fold(answer.label) not in self._best_labels:
            return False
        labels = map(fold, answer.labels or [answer.label])
        return self._answer is None or self._answer in schemes.with_ancestors(labels)

    def prediction(self, row: AnyRow) -> Prediction | None:
        """Return the answer in a row's `ANSWER_COLUMNS`, under the categories' present labels."""
        if row.label is None:
            return None
        given: list[str] = []
        if self._capabilities.uses_labels and row.sure:
            given = rename_log.unpack(row.given) if row.given else [row.label]
        present = self.renames.since_time(row.answered)
        return Prediction(
            label=present.get(fold(row.label), row.label),
            score=row.score,
            sure=row.sure,
            model=row.model,
            labels=list(dict.fromkeys(present.get(fold(label), label) for label in given)),
            story=int(row.story) if row.story else None,
        )

    def _may_have_label(self, labels: set[str]) -> Condition:
        """Build the condition that a row's Bloom filter holds one of these folded labels, or an old name."""
        seqs = self._db.scalars(select(renames.c.seq).filter_by(project_id=self.project_id))
        names = labels | {
            old
            for seq in (0, *seqs)
            for old, new in self.renames.since(seq).items()
            if not labels.isdisjoint(schemes.with_ancestors([fold(new)]))
        }
        masks = [bits_of(name) for name in sorted(names) if names.isdisjoint(schemes.ancestors(name))]
        if len(masks) > _MAX_MASKS:
            return true()
        bits = func.coalesce(collected.c.label_bits, -1)
        return or_(*(bits.bitwise_and(mask) == mask for mask in masks))


def parse_time(date: str | None, name: str) -> float | None:
    """Parse a date or a time. Like a document's `date`, it is in UTC unless it gives a zone."""
    if date is None:
        return None
    try:
        parsed = datetime.fromisoformat(date)
    except ValueError:
        raise Invalid(
            "invalid_request",
            f"`{name}` is ISO 8601, such as 2027-01-02 or 2027-01-02T09:30Z, not {date[:40]!r}.",
        ) from None
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()


def _has_values(metadata: bytes | None, wanted: dict[str, list[str]]) -> bool:
    """Return whether the metadata has one of the wanted values under each key, alone or in a list."""
    try:
        found = msgspec.json.decode(metadata or b"{}", type=dict[str, msgspec.Raw])
        return all(
            key in found and not _texts(_items(found[key])).isdisjoint(_texts(values))
            for key, values in wanted.items()
        )
    except (msgspec.DecodeError, RecursionError):  # metadata may be any JSON, not only an object
        return False


def _items(value: msgspec.Raw) -> list[Any]:
    decoded = msgspec.json.decode(value)
    return decoded if isinstance(decoded, list) else [decoded]


def _texts(values: Iterable[Any]) -> set[str]:
    """Spell texts, numbers and Booleans as a query string would, without case."""
    return {fold(str(value)) for value in values if isinstance(value, str | int | float)}
