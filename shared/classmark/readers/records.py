"""The options that a reader takes, and the records that it yields."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from classmark.errors import ClassmarkError, Invalid

CONTENT_FIELDS = ("text", "html", "title", "url")  # a document needs one of them
URL = re.compile(r"https?://\S+", re.I)
# How the label columns are read: names in `cells`, 0/1 `flags` with a column for each category,
# a `one-hot` vector in one cell, or a column for each of the `levels` of a path.
LabelStyle = Literal["cells", "flags", "one-hot", "levels"]


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """What the user said about a file. Whatever is left out is worked out from the file."""

    text_columns: Sequence[str] = ()
    # Several columns are a path's levels or, if all are 0/1, one category each.
    label_columns: Sequence[str] = ()
    label_separator: str | None = None
    feature_columns: Sequence[str] = ()  # each goes into the metadata, under the name given here
    # Whether a missing feature column is an error; False if a project's settings named it.
    needs_features: bool = True
    labelled: bool = True  # False for a job, where unclear label columns are no reason to refuse a file
    needs_labels: bool = True  # False for clusters, which keep labels only if their column is clear
    header: bool = True
    header_row: int | None = None  # counted from 1, blank rows too
    delimiter: str | None = None
    id_column: str | None = None  # a blank name reads no id
    date_order: Literal["dmy", "mdy"] | None = None
    sheet: str | None = None
    format: str | None = None
    encoding: str | None = None

    @property
    def given_columns(self) -> tuple[str, ...]:
        return (*self.text_columns, *self.label_columns)


@dataclass(slots=True)
class Findings:
    """What the readers have found out about a file as a whole."""

    format: str | None = None  # of a compressed file, that of its content
    delimiter: str | None = None
    sheets: Sequence[str] = ()  # the visible ones
    sheets_read: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Layout:
    """A table's columns, and which of them give each field of a document."""

    columns: tuple[str, ...]
    roles: Mapping[str, tuple[str, ...]]
    label_style: LabelStyle = "cells"
    features: Mapping[str, str] = field(default_factory=dict)  # the column of each key of the metadata
    header_row: int | None = None


@dataclass(slots=True)
class Record:
    """One item of a file: a document, or the problem that kept it from being one."""

    place: str  # where it is, for messages: "tickets.csv line 7"
    document: dict[str, Any] | None = None
    problem: ClassmarkError | None = None
    row: Mapping[str, Any] | None = None  # all its cells, if the file is a table
    layout: Layout | None = None
    # What was guessed or left out; no note names a place, so repeats can be dropped.
    notes: tuple[str, ...] = ()


def bad_record(place: str, cause: str) -> Record:
    """Return the record of an item that cannot be read. `cause` continues a sentence after the place."""
    return Record(place, problem=Invalid("bad_record", f"{place} {cause}"))


def with_place(place: str, message: str) -> str:
    """Prefix a message with its place, unless it starts with that already, as the readers' messages do."""
    return message if message.startswith(place) else f"{place}: {message}"


def line_document(text: str) -> dict[str, str]:
    """Return the document of a bare string, which is a URL to fetch or a text."""
    return {"url" if URL.fullmatch(text) else "text": text}
