"""What a reader is told, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from classmark.errors import ClassmarkError, Invalid


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """What the user said about a file. Whatever is left out is worked out from the file."""

    text_columns: Sequence[str] = ()
    label_column: str | None = None
    label_separator: str | None = None
    labelled: bool = True  # False for a job, where unclear label columns are no reason to refuse a file
    needs_labels: bool = True  # False for clusters, which keep labels only if their column is clear
    header: bool = True
    date_order: Literal["dmy", "mdy"] | None = None
    sheet: str | None = None
    format: str | None = None
    encoding: str | None = None


@dataclass(frozen=True, slots=True)
class Layout:
    """A table's columns, and which of them give each field of a document."""

    columns: tuple[str, ...]
    roles: Mapping[str, tuple[str, ...]]


@dataclass(slots=True)
class Record:
    """One item of a file: a document, or the problem that kept it from being one."""

    place: str
    document: dict[str, Any] | None = None
    problem: ClassmarkError | None = None
    row: Mapping[str, Any] | None = None
    layout: Layout | None = None
    notes: tuple[str, ...] = ()  # what was guessed or left out; worded alike for every record it concerns


def bad_record(place: str, cause: str) -> Record:
    return Record(place, problem=Invalid("bad_record", f"{place} {cause}"))
