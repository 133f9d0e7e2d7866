"""Rows that would take one another's place when they are stored."""

from collections.abc import Iterable, Iterator

from classmark.readers.columns.roles import CONTENT
from classmark.readers.records import ReadOptions, Record

_SHARED_ID = "Rows that share an id but differ in their text are all kept, and the first has the id."
_OTHER_LABELS = (
    "Some documents are repeated with other labels, and only the last labels are stored. "
    "If a document has several, put them in one cell of a column called labels, as a;b."
)


def mind_repeats(records: Iterable[Record], options: ReadOptions) -> Iterator[Record]:
    """A job answers every row, so only labelled reading spends memory on this."""
    content_of: dict[str, int] = {}
    labels_of: dict[str | int, int] = {}
    for record in records:
        if options.labelled and (document := record.document):
            fields = tuple(map(document.get, CONTENT))
            content = hash(fields)
            if any(fields) and "id" in document and content_of.setdefault(document["id"], content) != content:
                del document["id"]
                record.notes += (_SHARED_ID,)
            if "labels" in document:
                labels = hash(frozenset(str(label).casefold() for label in document["labels"]))
                if labels_of.setdefault(document.get("id", content), labels) != labels:
                    record.notes += (_OTHER_LABELS,)
        yield record
