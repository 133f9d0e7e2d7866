"""Finds rows that would replace one another when they are stored, and labels that are spelled two ways."""

import re
from collections.abc import Iterable, Iterator

from classmark.readers.records import CONTENT_FIELDS, ReadOptions, Record

_SHARED_ID = "Rows that share an id but differ in their text are all kept, and the first has the id."
_OTHER_LABELS = (
    "Some documents are repeated with other labels, and only the last labels are stored. "
    "If a document has several, put them in one cell of a column called labels, as a;b."
)
_SAME_NUMBER = (
    "Labels that spell one number in several ways, such as 1 and 01, are read as the first of them."
)
_NUMBER = re.compile(r"\+?0*(\d{1,20})(?:[.,](\d{1,20}))?")


def check_repeats(records: Iterable[Record], options: ReadOptions) -> Iterator[Record]:
    """Yield the records, fixing or noting those that would overwrite each other when stored.

    A record loses its id if an earlier one had that id with other content. It gets a note if its labels would
    replace an earlier record's. Numeric labels take their first spelling. Without `options.labelled`, as in a
    job, nothing is checked, since a job answers every row.
    """
    content_of: dict[str, int] = {}
    labels_of: dict[str | int, frozenset[str]] = {}
    label_sets: dict[frozenset[str], frozenset[str]] = {}  # so that each is in memory once
    spellings: dict[tuple[str, ...], str] = {}
    for record in records:
        if options.labelled and (document := record.document):
            fields = tuple(map(document.get, CONTENT_FIELDS))
            content = hash(fields)
            if any(fields) and "id" in document and content_of.setdefault(document["id"], content) != content:
                del document["id"]
                record.notes += (_SHARED_ID,)
            if "labels" in document:
                spelled = [_first_spelling(label, spellings) for label in document["labels"]]
                if spelled != document["labels"]:
                    document["labels"] = spelled
                    record.notes += (_SAME_NUMBER,)
                key, labels = document.get("id", content), frozenset(map(str.casefold, spelled))
                if not labels_of.get(key, labels) <= labels:
                    record.notes += (_OTHER_LABELS,)
                labels_of[key] = label_sets.setdefault(labels, labels)
        yield record


def _first_spelling(label: str, spellings: dict[tuple[str, ...], str]) -> str:
    """Return the first spelling seen of a numeric label, so that 1, 01 and +1, or 1.5 and 1,5, are one.

    1.1 and 1.10 stay apart, since they are different codes in a scheme. Other labels are returned as they
    are.
    """
    number = label[-1:].isdigit() and _NUMBER.fullmatch(label)
    return spellings.setdefault(number.groups(), label) if number else label
